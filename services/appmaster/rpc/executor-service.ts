/** Both ends of the stream between a driver and an executor. */
import { Connection } from '../../../lib/rpc/connection';
import * as wire from '../../../lib/rpc/generated/heddle/v1/executor';
import { type Route, routes } from '../../../lib/rpc/service';
import { NO_OUTPUT, type TaskOutput } from '../job/journal-format';
import type { ExecutorUpdate, Task } from '../tasks';

export function outputToWire(output: TaskOutput): wire.TaskOutput {
  return output.kind === 'inline'
    ? { inline: output.bytes, url: '', size: 0 }
    : { inline: new Uint8Array(), url: output.url, size: output.size };
}

export function outputFromWire(output: wire.TaskOutput | undefined): TaskOutput {
  if (!output) return NO_OUTPUT;
  return output.url === ''
    ? { kind: 'inline', bytes: output.inline }
    : { kind: 'file', url: output.url, size: output.size };
}

async function* updatesFromWire(
  requests: AsyncIterable<wire.WorkRequest>,
): AsyncGenerator<ExecutorUpdate> {
  for await (const request of requests) {
    const finished = request.finished.map((report) => ({
      ...report,
      stdout: outputFromWire(report.stdout),
      stderr: outputFromWire(report.stderr),
      kept: report.kept && outputFromWire(report.kept),
    }));
    yield { ...request, finished };
  }
}

/** The driver's end. */
export interface ExecutorLink {
  readonly executorId: number;
  readonly updates: AsyncIterable<ExecutorUpdate>;
  readonly send: (tasks: readonly Task[]) => void;
}

/** The stream ends, and the executor exits, when `serve` settles. */
export function executorRoutes(serve: (link: ExecutorLink) => Promise<void>): Route[] {
  return routes(wire.ExecutorServiceDefinition, ['executor'], {
    work: (requests, call) =>
      serve({
        executorId: call.identity.executorId,
        updates: updatesFromWire(requests),
        // An executor's window bounds what is buffered, and `updates` tells of a broken stream.
        send: (tasks) => void call.send({ tasks }).catch(() => undefined),
      }),
  });
}

/** The executor's end. */
export interface DriverLink {
  /** Ends when the driver dismisses the executor, and throws if it is refused or cut off. */
  readonly batches: AsyncIterable<{ readonly tasks: readonly Task[] }>;
  readonly send: (update: ExecutorUpdate) => void;
  readonly close: () => void;
}

export function connectToDriver(address: string, token: string): DriverLink {
  const connection = new Connection([address]);
  const closed = new AbortController();
  const stream = connection
    .stub(wire.ExecutorServiceDefinition, () => token)
    .work({ signal: closed.signal });
  return {
    batches: stream.responses,
    send(update) {
      if (closed.signal.aborted) return;
      const finished = update.finished.map((report) => ({
        ...report,
        stdout: outputToWire(report.stdout),
        stderr: outputToWire(report.stderr),
        kept: report.kept && outputToWire(report.kept),
      }));
      stream.send({ ...update, finished });
    },
    close() {
      closed.abort();
      connection.close();
    },
  };
}
