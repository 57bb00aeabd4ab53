/** Both ends of the stream between a driver and an executor. */
import { checkLimit, LIMITS } from '../../../lib/limits';
import * as wire from '../../../lib/rpc/generated/heddle/v1/executor';
import { type Route, routes } from '../../../lib/rpc/service';
import { NO_OUTPUT, type TaskOutput } from '../job/journal-format';
import type { ExecutorOrders, ExecutorUpdate } from '../tasks';
import { driverConnection } from './driver-connection';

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

/** A message is closed once it holds this much, which keeps it well within gRPC's limits. */
const MESSAGE_BYTES = 1024 * 1024;

function inGroups<Item>(items: readonly Item[], bytesOf: (item: Item) => number): Item[][] {
  const groups: Item[][] = [];
  let bytes = Infinity;
  for (const item of items) {
    if (bytes >= MESSAGE_BYTES) {
      groups.push([]);
      bytes = 0;
    }
    groups.at(-1)?.push(item);
    bytes += bytesOf(item);
  }
  return groups;
}

function* ordersToWire(orders: ExecutorOrders): Generator<wire.WorkResponse> {
  const { descriptions = [], tasks = [], kill = [], forget = [] } = orders;
  const none = { descriptions: [], tasks: [], kill: [], forget: [] };
  for (const description of descriptions) yield { ...none, descriptions: [description] };
  for (const group of inGroups(tasks, ({ payload }) => payload?.length ?? 0)) {
    yield { ...none, tasks: group };
  }
  if (kill.length + forget.length > 0) yield { ...none, kill, forget };
}

function bytesOf({ value, stdout, stderr, kept, diagnostics }: wire.TaskReport): number {
  const parts = [value, stdout?.inline, stderr?.inline, kept?.inline, diagnostics];
  return parts.reduce((sum, part) => sum + (part?.length ?? 0), 0);
}

function* updateToWire({ finished, returned }: ExecutorUpdate): Generator<wire.WorkRequest> {
  const reports: wire.TaskReport[] = [];
  for (const report of finished) {
    const { launchId, value, stdout, stderr, kept } = report;
    const isLarge = value !== undefined && value.length > MESSAGE_BYTES;
    for (let start = 0; isLarge && start < value.length; start += MESSAGE_BYTES) {
      const bytes = value.subarray(start, start + MESSAGE_BYTES);
      yield { finished: [], returned: [], valuePart: { launchId, size: value.length, bytes } };
    }
    reports.push({
      ...report,
      value: isLarge ? undefined : value,
      stdout: stdout && outputToWire(stdout),
      stderr: stderr && outputToWire(stderr),
      kept: kept && outputToWire(kept),
    });
  }
  const groups = inGroups(reports, bytesOf);
  const last = groups.pop() ?? [];
  for (const group of groups) yield { finished: group, returned: [], valuePart: undefined };
  yield { finished: last, returned, valuePart: undefined };
}

/** A part of a value comes out as a heartbeat, so a slow transfer is not taken for silence. */
async function* updatesFromWire(
  requests: AsyncIterable<wire.WorkRequest>,
): AsyncGenerator<ExecutorUpdate> {
  const values = new Map<string, { readonly bytes: Buffer; filled: number }>();
  for await (const { finished: reports, returned, valuePart } of requests) {
    if (valuePart) {
      const { launchId, size, bytes } = valuePart;
      checkLimit("The size of a task's value", size, LIMITS.taskValueBytes);
      const value = values.get(launchId) ?? { bytes: Buffer.alloc(size), filled: 0 };
      values.set(launchId, value);
      value.bytes.set(bytes, value.filled);
      value.filled += bytes.length;
    }
    const finished = reports.map((report) => ({
      ...report,
      value: report.value ?? values.get(report.launchId)?.bytes,
      stdout: report.stdout && outputFromWire(report.stdout),
      stderr: report.stderr && outputFromWire(report.stderr),
      kept: report.kept && outputFromWire(report.kept),
    }));
    for (const { launchId } of reports) values.delete(launchId);
    yield { finished, returned };
  }
}

/** The driver's end. */
export interface ExecutorLink {
  readonly executorId: number;
  readonly updates: AsyncIterable<ExecutorUpdate>;
  readonly send: (orders: ExecutorOrders) => void;
}

/** The stream ends, and the executor exits, when `serve` settles. */
export function executorRoutes(serve: (link: ExecutorLink) => Promise<void>): Route[] {
  return routes(wire.ExecutorServiceDefinition, ['executor'], {
    work: (requests, call) =>
      serve({
        executorId: call.identity.executorId,
        updates: updatesFromWire(requests),
        // An executor's window bounds what is buffered, and `updates` tells of a broken stream.
        send(orders) {
          for (const message of ordersToWire(orders)) call.send(message).catch(() => undefined);
        },
      }),
  });
}

/** The executor's end. */
export interface DriverLink {
  /** Ends when the driver dismisses the executor, and throws if it is refused or cut off. */
  readonly orders: AsyncIterable<ExecutorOrders>;
  readonly send: (update: ExecutorUpdate) => void;
  readonly close: () => void;
}

export function connectToDriver(address: string, token: string): DriverLink {
  const connection = driverConnection(address);
  const closed = new AbortController();
  const stream = connection
    .stub(wire.ExecutorServiceDefinition, () => token)
    .work({ signal: closed.signal });
  return {
    orders: stream.responses,
    send(update) {
      if (closed.signal.aborted) return;
      for (const message of updateToWire(update)) stream.send(message);
    },
    close() {
      closed.abort();
      connection.close();
    },
  };
}
