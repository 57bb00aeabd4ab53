/** Copies containers' stdout and stderr to this process's own, byte for byte. */
import type { ApplicationReport, AttemptReport, HeddleClient } from '../../client';
import { sleep } from '../../lib/async';
import { hasReason } from '../../lib/errors';
import { applicationOfContainer } from '../../lib/ids';
import { formatExitStatus } from '../../lib/exit-status';
import { say, write } from '../output';

const STREAMS = ['stdout', 'stderr'] as const;
type StreamName = (typeof STREAMS)[number];

const RETRY_PAUSE_MS = 500;
/** A NodeManager that is only restarting is back within these. */
const TRIES_AFTER_END = 6;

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
  /** Whether the last container printed was printed whole. */
  lastWasWhole = true;
  /** Whether every one was. */
  allWereWhole = true;
  private readonly printedAttempts = new Set<string>();
  private awaitedContainerId = '';

  constructor(
    private readonly client: HeddleClient,
    private readonly follow: boolean,
  ) {}

  /** Says exactly what is missing, if anything is. */
  async print(container: ContainerPlace): Promise<void> {
    const copies: Promise<Gap | undefined>[] = [];
    for (const name of STREAMS) {
      copies.push(this.copy(container, name));
      if (!this.follow) await copies.at(-1);
    }
    const gaps = (await Promise.all(copies)).filter((gap) => gap !== undefined);
    this.lastWasWhole = gaps.length === 0;
    this.allWereWhole &&= this.lastWasWhole;
    if (!gaps[0]) return;
    const parts = gaps.map(({ name, offset }) => (offset ? `${name} after byte ${offset}` : name));
    const where = container.nodeId ? `${container.id} on ${container.nodeId}` : container.id;
    say(`Missing: the ${parts.join(' and ')} of ${where}. ${gaps[0].cause}`);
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

  private async copy(container: ContainerPlace, name: StreamName): Promise<Gap | undefined> {
    const { client, follow } = this;
    let offset = 0;
    let triesAfterEnd = 0;
    for (;;) {
      try {
        for await (const bytes of client.readLog(container.id, name, { offset, follow })) {
          await write(process[name], bytes);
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

  private sayWaiting({ id, nodeId }: ContainerPlace): void {
    if (this.awaitedContainerId !== id) say(`Waiting for node ${nodeId}, which is not answering.`);
    this.awaitedContainerId = id;
  }
}

function describeRetry(previous: AttemptReport, next: AttemptReport): string {
  const status = formatExitStatus(previous.exitStatus);
  const ending = status ? `ended with status ${status}` : 'failed';
  return `${previous.id} ${ending}. The next attempt is on ${next.nodeId}.`;
}
