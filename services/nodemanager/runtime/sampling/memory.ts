/** Adds up the real memory of a container's processes, counting the pages that they share once. */
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { ProcessFacts } from '../../../../lib/processes';

/** Below this, what a process shares is not worth the cost of finding out. */
const SMALL_KB = 16 * 1024;
/** Walking page tables is dear, so it is done this seldom, and in a small share of the time. */
const RECOUNT = { everyMs: 10_000, pauseFactor: 50 };

/** The sum of some lines of a /proc file, if it has the first of them. */
function sumKb(text: string, names: readonly string[]): number | undefined {
  const amounts = names.map((name) => {
    const start = text.indexOf(`\n${name}:`);
    return start < 0 ? undefined : parseInt(text.slice(start + name.length + 2), 10);
  });
  return amounts[0] === undefined ? undefined : amounts.reduce((a = 0, b = 0) => a + b);
}

/** All that it holds, shared or not. Mapped files are page cache, which only /proc tells apart. */
function heldKb({ pid, load }: ProcessFacts): number {
  if (load.residentKb !== undefined) return load.residentKb;
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    return sumKb(status, ['RssAnon', 'RssShmem', 'VmSwap']) ?? 0;
  } catch {
    // It has ended.
    return 0;
  }
}

/** Each page is divided among those who share it. Not every kernel or user is told this. */
async function proportionalKb({ pid, load }: ProcessFacts): Promise<number | undefined> {
  if (load.residentKb !== undefined) return undefined;
  const rollup = await readFile(`/proc/${pid}/smaps_rollup`, 'utf8').catch(() => '');
  return sumKb(rollup, ['Pss_Anon', 'Pss_Shmem', 'SwapPss']);
}

interface Holder {
  readonly facts: ProcessFacts;
  readonly kb: number;
}

/** Where shares are not to be had, a fork is taken to share all that it can with its parent. */
async function countOnce(holders: ReadonlyMap<number, Holder>): Promise<number> {
  let totalKb = 0;
  for (const { facts, kb } of holders.values()) {
    const parent = holders.get(facts.parentPid);
    const isFork =
      parent && (facts.load.isFork ?? facts.load.command === parent.facts.load.command);
    totalKb += (await proportionalKb(facts)) ?? Math.max(0, kb - (isFork ? parent.kb : 0));
  }
  return totalKb;
}

export class MemoryMeter {
  private holders = new Map<number, Holder>();
  /** What the last count found to be held more than once. */
  private sharedKb = 0;
  private countedAtMs = -Infinity;
  private countTookMs = 0;

  constructor(private readonly limitKb: number) {}

  /** It gives more than the limit only when it has just counted that much. */
  async measureKb(processes: readonly ProcessFacts[]): Promise<number> {
    this.holders = new Map(processes.map((facts) => [facts.pid, this.holderOf(facts)]));
    const sizes = [...this.holders.values()].map(({ kb }) => kb);
    const sumOfAllKb = sizes.reduce((a, b) => a + b, 0);
    const mayBeOver = sumOfAllKb > this.limitKb;
    if (!mayBeOver && sizes.filter((kb) => kb > SMALL_KB).length < 2) return sumOfAllKb;
    const largestKb = sizes.reduce((a, b) => Math.max(a, b));
    const estimateKb = Math.max(largestKb, sumOfAllKb - this.sharedKb);
    // Writing to a shared page uses memory without changing what any process holds.
    const pauseMs = mayBeOver ? this.countTookMs * RECOUNT.pauseFactor : Infinity;
    const startedAtMs = performance.now();
    const isDue = startedAtMs - this.countedAtMs >= Math.min(pauseMs, RECOUNT.everyMs);
    if (!isDue && estimateKb <= this.limitKb) return estimateKb;
    let countedKb = await countOnce(this.holders);
    // Shares shift as processes come and go in mid-count, and a kill cannot be taken back.
    if (countedKb > this.limitKb) {
      const now = processes.map((facts) => [facts.pid, { facts, kb: heldKb(facts) }] as const);
      countedKb = Math.min(countedKb, await countOnce(new Map(now)));
    }
    this.countedAtMs = performance.now();
    this.countTookMs = this.countedAtMs - startedAtMs;
    this.sharedKb = sumOfAllKb - countedKb;
    return countedKb;
  }

  /** A process that has neither run nor changed size is not read again. */
  private holderOf(facts: ProcessFacts): Holder {
    const last = this.holders.get(facts.pid);
    const isSame =
      last?.facts.startTime === facts.startTime &&
      last.facts.load.cpuMs === facts.load.cpuMs &&
      last.facts.load.residentPages === facts.load.residentPages;
    return { facts, kb: facts.load.residentKb ?? (isSame ? last.kb : heldKb(facts)) };
  }
}
