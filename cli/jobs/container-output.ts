/** Copies containers' stdout and stderr to this process's own. */
import type { ApplicationReport, AttemptReport, HeddleClient, LogGap } from '../../client';
import { SerialQueues, sleep } from '../../lib/async';
import { hasReason } from '../../lib/errors';
import {
  applicationOfContainer,
  attemptOfContainer,
  parseAttemptId,
  parseContainerId,
} from '../../lib/ids';
import { formatExitStatus } from '../../lib/exit-status';
import { compareContainerIds } from '../../lib/protocol/logs';
import { OutputFailed, say, write } from '../output';
import { LineBuffer } from './line-buffer';

const STREAMS = ['stdout', 'stderr'] as const;
type StreamName = (typeof STREAMS)[number];

const RETRY_PAUSE_MS = 500;
/** A NodeManager that is only restarting is back within this. */
const WAIT_AFTER_END_MS = 2500;
/** Failures that cost one log, and leave the others to be printed. */
const LOSSES = [
  'NODE_UNREACHABLE',
  'CONTAINER_NOT_FOUND',
  'NOT_FOUND',
  'LOGS_REMOVED',
  'ACCESS_DENIED',
  'BAD_FILE',
] as const;

/** `whole lines` ends a last line that was left open, so that another's output cannot join it. */
export type OutputForm = 'whole lines' | 'exactly';

export interface ContainerPlace {
  readonly id: string;
  readonly nodeId: string;
}

/** What is missing of a log, and why. Without a length, all from the offset on. */
interface Gap {
  readonly name: StreamName;
  readonly offset: number;
  readonly length?: number;
  readonly cause: string;
}

function describeGap({ name, offset, length }: Gap): string {
  if (length !== undefined) return `${length} bytes from byte ${offset} of the ${name}`;
  return offset > 0 ? `the ${name} from byte ${offset}` : `the ${name}`;
}

export class ContainerOutput {
  /** Whether the last container, or group of them, was printed whole. */
  lastWasWhole = true;
  /** Whether every one was. */
  allWereWhole = true;
  private readonly writes = new SerialQueues();
  private readonly printedAttempts = new Set<string>();
  private firstListedAttempt = 1;
  /** The containers whose nodes have been said not to answer. */
  private readonly awaited = new WeakSet<ContainerPlace>();

  constructor(
    private readonly client: HeddleClient,
    private readonly follow: boolean,
  ) {}

  get hasPrintedAnAttempt(): boolean {
    return this.printedAttempts.size > 0;
  }

  /** Byte for byte. It says exactly what is missing, if anything is. */
  async print(container: ContainerPlace): Promise<void> {
    this.lastWasWhole = true;
    await this.printOne(container, 'exactly');
  }

  /**
   * In whole lines: as they come when following, and else one container after another. Resolves
   * with whether nothing was missing.
   */
  async printGroup(containers: readonly ContainerPlace[]): Promise<boolean> {
    this.lastWasWhole = true;
    const wholes = await this.forEach(containers, (each) => this.printOne(each, 'whole lines'));
    return wholes.every(Boolean);
  }

  /** No group's lines are printed while `work` writes. */
  uninterrupted(work: () => Promise<void>): Promise<void> {
    return this.writes.run('both', work);
  }

  /** Prints the first container of each attempt that has started since the last call. */
  async printNewAttempts({ id, attempts }: ApplicationReport): Promise<void> {
    if (attempts[0]) await this.printAttemptsBefore(id, parseAttemptId(attempts[0].id).attempt);
    for (const [position, attempt] of attempts.entries()) {
      if (this.printedAttempts.has(attempt.id) || !(await this.hasRun(id, attempt))) continue;
      this.printedAttempts.add(attempt.id);
      const previous = attempts[position - 1];
      if (previous) say(describeRetry(previous, attempt));
      await this.print({ id: attempt.containerId, nodeId: attempt.nodeId });
    }
  }

  /** A restarted ResourceManager reports a launch only once the node is back, which may be never. */
  private async hasRun(applicationId: string, attempt: AttemptReport): Promise<boolean> {
    if (attempt.launched) return true;
    if (attempt.containerId === '' || (this.follow && attempt.finishTimeMs === 0)) return false;
    for await (const { id } of this.client.listLoggedContainers(applicationId)) {
      if (compareContainerIds(id, attempt.containerId) >= 0) return id === attempt.containerId;
    }
    return false;
  }

  /** A report lists only the latest attempts. */
  private async printAttemptsBefore(applicationId: string, firstListed: number): Promise<void> {
    if (firstListed <= this.firstListedAttempt) return;
    this.firstListedAttempt = firstListed;
    for await (const container of this.client.listLoggedContainers(applicationId)) {
      const { attempt, sequence } = parseContainerId(container.id);
      const attemptId = attemptOfContainer(container.id);
      if (attempt >= firstListed) return;
      if (sequence > 1 || this.printedAttempts.has(attemptId)) continue;
      this.printedAttempts.add(attemptId);
      await this.print(container);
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

  private async printOne(container: ContainerPlace, form: OutputForm): Promise<boolean> {
    const gaps = await this.forEach(STREAMS, async (name) => {
      const lines = form === 'whole lines' ? new LineBuffer() : undefined;
      const put = async (bytes: Uint8Array | undefined): Promise<void> => {
        if (!bytes?.length) return;
        // Under `2>&1`, a line that a full pipe took only half of must end before the next begins.
        await this.writes.run(lines ? 'both' : name, () => write(process[name], bytes));
      };
      const endLine = (): Promise<void> => put(lines?.end());
      const found = await this.copy(
        container,
        name,
        (bytes) => put(lines?.add(bytes) ?? bytes),
        endLine,
      );
      await endLine();
      return found;
    });
    this.sayMissing(container, gaps.flat());
    return gaps.flat().length === 0;
  }

  private sayMissing({ id, nodeId }: ContainerPlace, gaps: readonly Gap[]): void {
    for (const cause of new Set(gaps.map((gap) => gap.cause))) {
      this.lastWasWhole = this.allWereWhole = false;
      const parts = gaps.filter((gap) => gap.cause === cause).map(describeGap);
      say(`Missing: ${parts.join(' and ')} of ${nodeId ? `${id} on ${nodeId}` : id}. ${cause}`);
    }
  }

  /** `beforeGap` runs between the bytes before a gap and those after it. */
  private async copy(
    container: ContainerPlace,
    name: StreamName,
    put: (bytes: Uint8Array) => Promise<void>,
    beforeGap: () => Promise<void>,
  ): Promise<Gap[]> {
    const { client, follow } = this;
    const gaps: Gap[] = [];
    let offset = 0;
    const onGap = (gap: LogGap): Promise<void> => {
      gaps.push({ ...gap, name });
      offset += gap.length;
      return beforeGap();
    };
    let giveUpAtMs = Infinity;
    for (;;) {
      const triedAtMs = performance.now();
      try {
        for await (const bytes of client.readLog(container.id, name, { offset, follow, onGap })) {
          await put(bytes);
          offset += bytes.length;
        }
        return gaps;
      } catch (error) {
        if (error instanceof OutputFailed || !hasReason(error, ...LOSSES)) throw error;
        const all = [...gaps, { name, offset, cause: error.message }];
        if (!follow || error.reason !== 'NODE_UNREACHABLE') return all;
        if (await this.isLive(container)) this.sayWaiting(container);
        else giveUpAtMs = Math.min(giveUpAtMs, triedAtMs + WAIT_AFTER_END_MS);
        if (triedAtMs >= giveUpAtMs) return all;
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
