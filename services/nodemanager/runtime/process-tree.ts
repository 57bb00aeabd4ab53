/** Finds and signals the processes of one container, without help from cgroups. */
import { readFile } from 'node:fs/promises';
import {
  PROCESS_TABLE,
  type ProcessFacts,
  sendSignal,
  startedSince,
  withDescendants,
} from '../../../lib/processes';
import type { ProcessHandle } from '../core/container';

let lastScan: Promise<unknown> = Promise.resolve();
let nextScan: Promise<ProcessFacts[]> | undefined;

/** A listing that begins after this call. Containers that end together share one. */
function scan(): Promise<ProcessFacts[]> {
  if (nextScan) return nextScan;
  nextScan = lastScan.then(() => {
    nextScan = undefined;
    return PROCESS_TABLE.list();
  });
  lastScan = nextScan.catch(() => undefined);
  return nextScan;
}

export class ProcessTree {
  /** Start times by pid, as last found. They keep a process in sight after its parent has ended. */
  private known: Map<number, string>;

  /**
   * `marker` is a NAME=VALUE in the container's environment and no other's. `ownsGroup` is false
   * if the wrapper ended while nobody watched, since its number may be a stranger's group by now.
   */
  constructor(
    private readonly wrapper: ProcessHandle,
    private readonly marker: string,
    private ownsGroup: boolean,
  ) {
    this.known = new Map([[wrapper.pid, wrapper.startTime]]);
  }

  /** The wrapper's group and session, orphans that bear the marker, and their descendants. */
  async find(): Promise<ProcessFacts[]> {
    const found = await this.list();
    // A listing misses a child whose parent forks it and ends while the listing is being made.
    const isDoubtful = found.length === 0 && this.ownsGroup && sendSignal(-this.wrapper.pid, 0);
    return isDoubtful ? this.list() : found;
  }

  /** Signals each process once, and the group as a whole so that a fork cannot slip through. */
  signalAll(found: readonly ProcessFacts[], signal: NodeJS.Signals): void {
    const { pid } = this.wrapper;
    if (this.ownsGroup) sendSignal(-pid, signal);
    for (const facts of found) {
      if (!this.ownsGroup || facts.groupId !== pid) sendSignal(facts.pid, signal);
    }
  }

  /** The program is the wrapper's only child. Says whether there was one. */
  async signalProgram(signal: NodeJS.Signals): Promise<boolean> {
    const program = (await this.find()).find((facts) => facts.parentPid === this.wrapper.pid);
    if (program) sendSignal(program.pid, signal);
    return program !== undefined;
  }

  private async list(): Promise<ProcessFacts[]> {
    const all = await scan();
    const { pid, startTime } = this.wrapper;
    if (all.some((facts) => facts.pid === pid && facts.startTime !== startTime)) {
      this.ownsGroup = false;
    }
    const marked = await this.findMarked(all);
    const found = withDescendants(
      all,
      (facts) =>
        (this.ownsGroup && (facts.groupId === pid || facts.sessionId === pid)) ||
        this.known.get(facts.pid) === facts.startTime ||
        marked.has(facts.pid),
    );
    this.known = new Map(found.map((facts) => [facts.pid, facts.startTime]));
    return found;
  }

  /** Looks only at processes younger than the wrapper whose parents are older. Linux only. */
  private async findMarked(all: readonly ProcessFacts[]): Promise<Set<number>> {
    const younger = all.filter((facts) => startedSince(facts.startTime, this.wrapper.startTime));
    const pids = new Set(younger.map((facts) => facts.pid));
    const marked = new Set<number>();
    for (const { pid, parentPid } of younger) {
      const isOwnChild = parentPid === process.pid && process.pid !== 1;
      if (pids.has(parentPid) || isOwnChild || this.known.has(pid)) continue;
      const environment = await readFile(`/proc/${pid}/environ`, 'utf8').catch(() => '');
      if (environment.split('\0').includes(this.marker)) marked.add(pid);
    }
    return marked;
  }
}
