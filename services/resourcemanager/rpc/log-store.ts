/** Takes ended containers' logs from the nodes on which they ran. */
import { HeddleError } from '../../../lib/errors';
import { applicationOfContainer } from '../../../lib/ids';
import { hasGap } from '../../../lib/protocol/logs';
import { LogStoreServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/logs';
import { type Route, routes } from '../../../lib/rpc/service';
import type { LogEntry, LogStore } from '../files/log-store';
import type { CoreHost } from '../host';

export function logStoreRoutes(
  host: CoreHost,
  logs: LogStore,
  removeEvicted: (applicationId: string) => void,
): Route[] {
  function checkNode(nodeId: string, containerId: string, entry: LogEntry | undefined): void {
    if (host.run((core) => core.nodeOfContainer(containerId, entry?.nodeId)) === nodeId) return;
    throw new HeddleError('WRONG_NODE', `${containerId} did not run on ${nodeId}.`);
  }

  return routes(LogStoreServiceDefinition, ['node'], {
    offerLogs: ({ containerId }, { identity }) =>
      logs.withEntry(containerId, async (entry) => {
        checkNode(identity.nodeId, containerId, entry);
        const wanted = !entry || entry.kind === 'node';
        if (!wanted) await logs.flush(containerId);
        const hasGaps = entry?.kind === 'stored' && entry.bundle.header.files.some(hasGap);
        return { wanted, hasGaps, limitBytes: logs.limitMb * 2 ** 20 };
      }),

    async storeLogs(requests, { identity: { nodeId } }) {
      const messages = requests[Symbol.asyncIterator]();
      const first = await messages.next();
      if (first.done) {
        throw new HeddleError('INVALID_REQUEST', 'The first message must name the container.');
      }
      const { containerId, files } = first.value;
      await logs.withEntry(containerId, (entry) => checkNode(nodeId, containerId, entry));
      async function* chunks(): AsyncGenerator<Uint8Array> {
        for (let next = first; !next.done; next = await messages.next()) yield next.value.data;
      }
      await logs.store(containerId, { nodeId, files }, chunks());
      // An eviction during the upload has missed these.
      const applicationId = applicationOfContainer(containerId);
      if (!host.run((core) => core.hasApplication(applicationId))) removeEvicted(applicationId);
      return {};
    },
  });
}
