/** Copies containers' stdout and stderr to this process's own. */
import type { ApplicationReport, AttemptReport, HeddleClient } from '../../client';
import { SerialQueues, sleep } from '../../lib/async';
import { hasReason } from '../../lib/errors';
import { applicationOfContainer } from '../../lib/ids';
import { formatExitStatus } from '../../lib/exit-status';
import { say, write } from '../output';
import { LineBuffer } from './line-buffer';

const STREAMS = ['stdout', 'stderr'] as const;
type StreamName = (typeof STREAMS)[number];

const RETRY_PAUSE_MS = 500;
/** A NodeManager that is only restarting is back within these. */
const TRIES_AFTER_END = 6;

/** `whole lines` ends a last line that was left open, so that another's output cannot join it. */
export type OutputForm = 'whole lines' | 'exactly';

export interface ContainerPlace {
  readonly id: string;
  readonly nodeId: string;
}

/** Where a log stopped short, and why. */
interface Gap {
  readonly name: StreamName;
  readonly offset: number;
  readonly cause: string;
}

export class ContainerOutput {
  /** Whether the last container, or group of them, was printed whole. */
  lastWasWhole = true;
  /** Whether every one was. */
  allWereWhole = true;
  private readonly writes = new SerialQueues();
  private readonly printedAttempts = new Set<string>();
  /** The containers whose nodes have been said not to answer. */
  private readonly awaited = new WeakSet<ContainerPlace>();

  constructor(
    private readonly client: HeddleClient,
    private readonly follow: boolean,
  ) {}

  /** Byte for byte. It says exactly what is missing, if anything is. */
  async print(container: ContainerPlace): Promise<void> {
    this.lastWasWhole = true;
    await this.printOne(container, 'exactly');
  }

  /** In whole lines: as they come when following, and else one container after another. */
  async printGroup(containers: readonly ContainerPlace[]): Promise<void> {
    this.lastWasWhole = true;
    await this.forEach(containers, (container) => this.printOne(container, 'whole lines'));
  }

  /** Prints the first container of each attempt that has started since the last call. */
  async printNewAttempts({ attempts }: ApplicationReport): Promise<void> {
    for (const [position, attempt] of attempts.entries()) {
      if (!attempt.launched || this.printedAttempts.has(attempt.id)) continue;
      this.printedAttempts.add(attempt.id);
      const previous = attempts[position - 1];
      if (previous) say(describeRetry(previous, attempt));
      await this.print({ id: attempt.containerId, nodeId: attempt.nodeId });
    }
  }

  private async forEach<Item, Result>(
    items: readonly Item[],
    work: (item: Item) => Promise<Result>,
  ): Promise<Result[]> {
    const results: Promise<Result>[] = [];
    for (const item of items) {
      results.push(work(item));
      if (!this.follow) await results.at(-1);
    }
    return Promise.all(results);
  }

  private async printOne(container: ContainerPlace, form: OutputForm): Promise<void> {
    const ends = await this.forEach(STREAMS, async (name) => {
      const lines = form === 'whole lines' ? new LineBuffer() : undefined;
      const put = async (bytes: Uint8Array): Promise<void> => {
        if (bytes.length === 0) return;
        // Under `2>&1`, a line that a full pipe took only half of must end before the next begins.
        await this.writes.run(lines ? 'both' : name, () => write(process[name], bytes));
      };
      const gap = await this.copy(container, name, (bytes) => put(lines?.add(bytes) ?? bytes));
      if (lines) await put(lines.end());
      return gap;
    });
    const gaps = ends.filter((gap) => gap !== undefined);
    if (!gaps[0]) return;
    this.lastWasWhole = this.allWereWhole = false;
    const parts = gaps.map(({ name, offset }) => (offset ? `${name} after byte ${offset}` : name));
    const where = container.nodeId ? `${container.id} on ${container.nodeId}` : container.id;
    say(`Missing: the ${parts.join(' and ')} of ${where}. ${gaps[0].cause}`);
  }

  private async copy(
    container: ContainerPlace,
    name: StreamName,
    put: (bytes: Uint8Array) => Promise<void>,
  ): Promise<Gap | undefined> {
    const { client, follow } = this;
    let offset = 0;
    let triesAfterEnd = 0;
    for (;;) {
      try {
        for await (const bytes of client.readLog(container.id, name, { offset, follow })) {
          await put(bytes);
          offset += bytes.length;
        }
        return undefined;
      } catch (error) {
        if (!hasReason(error, 'NODE_UNREACHABLE', 'CONTAINER_NOT_FOUND', 'NOT_FOUND')) throw error;
        const gap = { name, offset, cause: error.message };
        if (!follow || error.reason !== 'NODE_UNREACHABLE') return gap;
        if (await this.isLive(container)) this.sayWaiting(container);
        else if (++triesAfterEnd >= TRIES_AFTER_END) return gap;
        await sleep(RETRY_PAUSE_MS);
      }
    }
  }

  private async isLive({ id }: ContainerPlace): Promise<boolean> {
    const { containers } = await this.client.listContainers(applicationOfContainer(id));
    return containers.some((container) => container.id === id && container.state !== 'COMPLETE');
  }

  private sayWaiting(container: ContainerPlace): void {
    if (this.awaited.has(container)) return;
    this.awaited.add(container);
    say(`Waiting for node ${container.nodeId}, which is not answering.`);
  }
}

function describeRetry(previous: AttemptReport, next: AttemptReport): string {
  const status = formatExitStatus(previous.exitStatus);
  const ending = status ? `ended with status ${status}` : 'failed';
  return `${previous.id} ${ending}. The next attempt is on ${next.nodeId}.`;
}
