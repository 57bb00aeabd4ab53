/** Relays logs from the nodes, which users need not be able to reach. */
import { HeddleError } from '../../../lib/errors';
import { Connection, isTransient, type Stub } from '../../../lib/rpc/connection';
import { LogServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/logs';
import { Backoff } from '../../../lib/rpc/retry';
import { type Route, routes } from '../../../lib/rpc/service';
import type { LogSource } from '../core/access';
import type { CoreHost } from '../host';

const LIST_TIMEOUT_MS = 5000;
const NODE_CHECK_INTERVAL_MS = 1000;

async function onNode<Result>(
  source: LogSource,
  use: (logs: Stub<typeof LogServiceDefinition>) => Promise<Result>,
): Promise<Result> {
  const connection = new Connection([source.nodeId]);
  try {
    return await use(connection.stub(LogServiceDefinition, () => source.nmToken));
  } finally {
    connection.close();
  }
}

/** A transient reason would make the client retry the RM, which is not the one that is away. */
function unreachable(source: LogSource, containerId: string): HeddleError {
  const why = source.inCluster ? 'does not answer' : 'has left the cluster';
  return new HeddleError(
    'NODE_UNREACHABLE',
    `The logs of ${containerId} are on node ${source.nodeId}, which ${why}.`,
  );
}

function stillReadable(findSource: () => LogSource): boolean {
  try {
    return findSource().inCluster;
  } catch {
    // The relay's next look-up meets the same refusal, and passes it on.
    return false;
  }
}

export function logRoutes(host: CoreHost): Route[] {
  return routes(LogServiceDefinition, ['user', 'admin'], {
    async listLogs(request, { identity, signal }) {
      const source = host.run((core) => core.logSource(identity, request.containerId));
      if (!source.inCluster) throw unreachable(source, request.containerId);
      return onNode(source, (logs) =>
        logs.listLogs(request, { signal, timeoutMs: LIST_TIMEOUT_MS }),
      ).catch((error: unknown) => {
        throw isTransient(error) ? unreachable(source, request.containerId) : error;
      });
    },

    async readLog(request, { identity, signal, send }) {
      const findSource = (): LogSource =>
        host.run((core) => core.logSource(identity, request.containerId));
      const backoff = new Backoff({ forMs: Infinity, signal });
      let { offset } = request;
      for (;;) {
        const source = findSource();
        if (!source.inCluster) throw unreachable(source, request.containerId);
        // A frozen node keeps its connection open, so the call ends when the RM gives the node up.
        const call = new AbortController();
        const watchdog = setInterval(() => {
          if (signal.aborted || !stillReadable(findSource)) call.abort();
        }, NODE_CHECK_INTERVAL_MS);
        try {
          await onNode(source, async (logs) => {
            for await (const response of logs.readLog(
              { ...request, offset },
              { signal: call.signal },
            )) {
              offset += response.data.length;
              await send(response);
            }
          });
          return;
        } catch (error) {
          if (call.signal.aborted && !signal.aborted) continue;
          if (isTransient(error) && !request.follow) throw unreachable(source, request.containerId);
          await backoff.after(error);
        } finally {
          clearInterval(watchdog);
        }
      }
    },
  });
}
