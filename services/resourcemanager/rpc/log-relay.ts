/** Reads logs from a node, which users need not be able to reach, and which may be frozen. */
import { HeddleError } from '../../../lib/errors';
import type { LogFile } from '../../../lib/protocol/containers';
import { Connection } from '../../../lib/rpc/connection';
import {
  LogServiceDefinition,
  type ReadLogRequest,
} from '../../../lib/rpc/generated/heddle/v1/logs';
import type { Trust } from '../../../lib/tls/handshake';
import type { LogSource } from '../core/access';

/** A node that owes an answer and gives none for this long does not answer. */
export const NODE_SILENCE_MS = 10_000;
const CHECK_INTERVAL_MS = 1000;

export async function listOnNode(
  source: LogSource,
  trust: Trust | undefined,
  containerId: string,
  signal: AbortSignal,
): Promise<readonly LogFile[]> {
  const connection = new Connection([source.nodeId], trust);
  try {
    const logs = connection.stub(LogServiceDefinition, () => source.nmToken);
    return (await logs.listLogs({ containerId }, { signal, timeoutMs: NODE_SILENCE_MS })).files;
  } finally {
    connection.close();
  }
}

/**
 * A frozen node keeps its connection open. So while the node is silent, `givesUp` is asked each
 * second, and a yes fails the read with TIMEOUT. Waiting for a slow reader is not silence.
 */
export async function* readOnNode(
  source: LogSource,
  trust: Trust | undefined,
  request: ReadLogRequest,
  signal: AbortSignal,
  givesUp: (silentMs: number) => Promise<boolean>,
): AsyncGenerator<Buffer> {
  const connection = new Connection([source.nodeId], trust);
  const call = new AbortController();
  const abort = (): void => call.abort();
  let silentChecks = 0;
  let isWaiting = true;
  // Counted in checks, so that a stall of this process is not held against the node.
  const watchdog = setInterval(() => {
    if (!isWaiting || ++silentChecks < 2) return;
    givesUp((silentChecks - 1) * CHECK_INTERVAL_MS).then((yes) => yes && abort(), abort);
  }, CHECK_INTERVAL_MS);
  signal.addEventListener('abort', abort);
  if (signal.aborted) abort();
  try {
    const logs = connection.stub(LogServiceDefinition, () => source.nmToken);
    for await (const { data } of logs.readLog(request, { signal: call.signal })) {
      isWaiting = false;
      yield data as Buffer;
      [isWaiting, silentChecks] = [true, 0];
    }
  } catch (error) {
    if (signal.aborted || !call.signal.aborted) throw error;
    throw new HeddleError('TIMEOUT', `${source.nodeId} did not answer in time.`);
  } finally {
    clearInterval(watchdog);
    signal.removeEventListener('abort', abort);
    connection.close();
  }
}
