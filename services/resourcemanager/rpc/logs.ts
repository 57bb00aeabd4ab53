/**
 * Serves logs from wherever they are. A node drops its copy only once the stored one is durable,
 * so after any failure of the node the store is asked again before the reader is refused.
 */
import { hasReason, HeddleError } from '../../../lib/errors';
import { applicationOfContainer, parseContainerId } from '../../../lib/ids';
import { checkWhole } from '../../../lib/limits';
import type { LogFile } from '../../../lib/protocol/containers';
import { checkLogName, compareContainerIds, type LogGap } from '../../../lib/protocol/logs';
import { isTransient } from '../../../lib/rpc/connection';
import {
  LogServiceDefinition,
  type ReadLogRequest,
  type ReadLogResponse,
} from '../../../lib/rpc/generated/heddle/v1/logs';
import { Backoff } from '../../../lib/rpc/retry';
import { type Route, routes, type StreamingCall } from '../../../lib/rpc/service';
import type { Trust } from '../../../lib/tls/handshake';
import { formatDuration } from '../../../lib/units';
import type { LogSource } from '../core/access';
import type { LogBundle } from '../files/log-bundle';
import type { LogEntry, LogStore } from '../files/log-store';
import type { CoreHost } from '../host';
import { listOnNode, NODE_SILENCE_MS, readOnNode } from './log-relay';

/** How long a follower of an ended container waits for a node that is still in the cluster. */
const ENDED_WAIT_MS = 60_000;

/** A transient reason would make the client retry the RM, which is not the one that is away. */
function unreachable({ nodeId, presence }: LogSource, containerId: string): HeddleError {
  const why =
    presence === 'in cluster'
      ? 'does not answer'
      : 'has left the cluster without handing them over. It will if it returns';
  return new HeddleError(
    'NODE_UNREACHABLE',
    `The logs of ${containerId} are on node ${nodeId}, which ${why}.`,
  );
}

function checkNotExpired(containerId: string, entry: LogEntry | undefined): void {
  if (entry?.kind !== 'expired') return;
  throw new HeddleError(
    'LOGS_REMOVED',
    `The logs of ${containerId} were removed by retention: the cluster keeps them for ${formatDuration(entry.retentionMs ?? 0)} (log-retention).`,
  );
}

/** One ReadLog call. `offset` is the next byte that the reader is owed, whoever supplies it. */
class LogRead {
  private offset: number;

  constructor(
    private readonly host: CoreHost,
    private readonly logs: LogStore,
    private readonly trust: Trust | undefined,
    private readonly request: ReadLogRequest,
    private readonly call: StreamingCall<'user' | 'admin', ReadLogResponse>,
  ) {
    this.offset = request.offset;
  }

  async run(): Promise<void> {
    const { containerId, follow } = this.request;
    const backoff = new Backoff({ forMs: Infinity, signal: this.call.signal });
    let giveUpAtMs = Infinity;
    for (;;) {
      const source = await this.logs.withEntry(containerId, async (entry) => {
        checkNotExpired(containerId, entry);
        if (entry?.kind !== 'stored') return this.source(entry?.nodeId);
        await this.fromStore(entry.bundle);
        return undefined;
      });
      if (!source) return;
      try {
        if (source.presence === 'gone') throw unreachable(source, containerId);
        await this.fromNode(source, (silentMs) => this.givesUp(source.nodeId, silentMs));
        return;
      } catch (error) {
        if (this.call.signal.aborted) throw error;
        if (await this.logs.isSettled(containerId)) continue;
        if (!isTransient(error)) throw error;
        const now = this.source(source.nodeId);
        if (!now.isLive) giveUpAtMs = Math.min(giveUpAtMs, performance.now() + ENDED_WAIT_MS);
        if (!follow || now.presence !== 'in cluster' || performance.now() > giveUpAtMs) {
          throw unreachable(now, containerId);
        }
        await backoff.after(error);
      }
    }
  }

  private source(recordedNodeId: string | undefined): LogSource {
    const { containerId } = this.request;
    return this.host.run((core) => core.logSource(this.call.identity, containerId, recordedNodeId));
  }

  /** Only a follower of a running container has reason to wait for a silent node. */
  private async givesUp(nodeId: string, silentMs: number): Promise<boolean> {
    const { presence, isLive } = this.source(nodeId);
    if (presence === 'gone') return true;
    if (this.request.follow && isLive) return false;
    return silentMs >= NODE_SILENCE_MS || this.logs.isSettled(this.request.containerId);
  }

  private async fromNode(
    source: LogSource,
    givesUp: (silentMs: number) => Promise<boolean>,
  ): Promise<void> {
    const request = { ...this.request, offset: this.offset };
    for await (const data of readOnNode(source, this.trust, request, this.call.signal, givesUp)) {
      await this.send(data);
    }
  }

  private async fromStore(bundle: LogBundle): Promise<void> {
    const { name } = this.request;
    // For a while after storing logs with a gap, the node still has the whole of them.
    const source = bundle.gapAfter(name, this.offset) && this.source(bundle.header.nodeId);
    if (source && source.presence !== 'gone') {
      try {
        await this.fromNode(source, (silentMs) => Promise.resolve(silentMs >= NODE_SILENCE_MS));
        return;
      } catch (error) {
        if (this.call.signal.aborted) throw error;
      }
    }
    for await (const piece of bundle.read(name, this.offset)) await this.send(piece);
  }

  private send(piece: Buffer | LogGap): Promise<void> {
    this.offset += piece.length;
    return this.call.send(
      'cause' in piece ? { data: Buffer.alloc(0), gap: piece } : { data: piece, gap: undefined },
    );
  }
}

/** `trust` is for the nodes. */
export function logRoutes(host: CoreHost, logs: LogStore, trust: Trust | undefined): Route[] {
  return routes(LogServiceDefinition, ['user', 'admin'], {
    async listLogs({ containerId }, { identity, signal }) {
      host.run((core) => core.checkReader(identity, applicationOfContainer(containerId)));
      for (;;) {
        const found = await logs.withEntry(containerId, (entry): LogFile[] | LogSource => {
          checkNotExpired(containerId, entry);
          if (entry?.kind === 'stored') return [...entry.bundle.header.files];
          return host.run((core) => core.logSource(identity, containerId, entry?.nodeId));
        });
        if (Array.isArray(found))
          return { files: found.sort((a, b) => (a.name < b.name ? -1 : 1)) };
        if (found.presence === 'gone') throw unreachable(found, containerId);
        const [answer] = await Promise.allSettled([listOnNode(found, trust, containerId, signal)]);
        // Even a success may be of a folder that was being removed.
        if (await logs.isSettled(containerId)) continue;
        if (answer.status === 'fulfilled') return { files: [...answer.value] };
        throw isTransient(answer.reason) ? unreachable(found, containerId) : answer.reason;
      }
    },

    async readLog(request, call) {
      host.run((core) =>
        core.checkReader(call.identity, applicationOfContainer(request.containerId)),
      );
      checkLogName(request.name);
      checkWhole('The offset', request.offset, Number.MAX_SAFE_INTEGER);
      await new LogRead(host, logs, trust, request, call).run();
    },

    async listLoggedContainers({ applicationId, afterContainerId }, { identity, send }) {
      host.run((core) => core.checkReader(identity, applicationId));
      if (afterContainerId !== '') parseContainerId(afterContainerId);
      for (const containerId of await logs.containersOf(applicationId)) {
        if (afterContainerId && compareContainerIds(containerId, afterContainerId) <= 0) continue;
        const nodeId = await logs
          .withEntry(containerId, (entry) => entry?.nodeId)
          .catch((error: unknown) => {
            // Its reader will hear of the damage.
            if (!hasReason(error, 'BAD_FILE')) throw error;
          });
        await send({ containerId, nodeId: nodeId ?? '' });
      }
    },
  });
}
