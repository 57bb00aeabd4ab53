/**
 * Virtual time, and the machines and processes that live in it. One event runs at a time, in one
 * process, together with every promise that it settles. No promise may pass between processes:
 * that is how the stand-ins know whose clock, disk and sockets a call means.
 */
import { nextTick } from 'node:process';
import { Heap } from '../../lib/heap';
import type { Counted } from '../coverage';
import { Dice } from './dice';
import { Disk } from './disk';
import { Network } from './network';

const START_OF_TIME_MS = 1_800_000_000_000;
/** So many events in one instant are a loop that never waits. */
const MOST_EVENTS_AT_ONCE = 20_000;

/** The number of a promise, or a fault that breaks none by itself, such as a broken invariant. */
export type Broken = 1 | 2 | 3 | 4 | 5 | 'bug';

export interface Violation {
  readonly promise: Broken;
  readonly message: string;
  readonly atMs: number;
}

export class Machine {
  skewMs = 0;
  isUp = true;

  constructor(
    readonly name: string,
    readonly disk = new Disk(),
  ) {}
}

export class Event {
  heapIndex = -1;
  isCancelled = false;

  constructor(
    readonly atMs: number,
    readonly order: number,
    readonly owner: Process | undefined,
    readonly action: () => void,
  ) {}
}

export class Process {
  isAlive = true;
  environment: NodeJS.ProcessEnv = {};
  onSigterm: (() => void) | undefined;
  /** Runs when one of its writes has become durable, before it hears so. */
  onDurable: (() => void) | undefined;
  /** Runs after each of its events. */
  onStep: (() => void) | undefined;
  readonly onExit: (() => void)[] = [];
  /** While it is stopped: the events that wait for it. */
  backlog: Event[] | undefined;
  stoppedAtMs = 0;
  /** How long each of its past stops lasted. */
  readonly stopsMs: number[] = [];

  constructor(
    readonly name: string,
    readonly machine: Machine,
  ) {}
}

let running: World | undefined;

/** For the stand-ins, which product code calls with no word of where it runs. */
export function here(): { world: World; process: Process } {
  if (!running?.current) throw new Error('Product code ran outside any simulated process.');
  return { world: running, process: running.current };
}

export class World {
  nowMs = 0;
  current: Process | undefined;
  violation: Violation | undefined;
  steps = 0;
  readonly dice: Dice;
  readonly network: Network = new Network(this);
  readonly counts = new Map<Counted, number>();
  readonly processes = new Set<Process>();
  /** Each runs after every event, and is told whose it was. */
  readonly afterStep: ((process: Process | undefined) => void)[] = [];
  private readonly events = new Heap<Event>((a, b) => a.atMs - b.atMs || a.order - b.order);
  private created = 0;

  /** Without `lines`, no trace is kept. Keeping one changes nothing else. */
  constructor(
    seed: number,
    readonly lines: string[] | undefined,
  ) {
    this.dice = new Dice(Math.imul(seed, 0x85ebca6b) ^ (seed >>> 7));
  }

  addMachine(name: string, disk?: Disk): Machine {
    const machine = new Machine(name, disk);
    this.network.machines.set(name, machine);
    return machine;
  }

  wallClockMs({ skewMs }: Machine): number {
    return START_OF_TIME_MS + this.nowMs + skewMs;
  }

  /** With an owner, the action waits while that is stopped, and is dropped once it is dead. */
  after(delayMs: number, owner: Process | undefined, action: () => void): Event {
    const event = new Event(this.nowMs + delayMs, this.created++, owner, action);
    this.events.push(event);
    return event;
  }

  cancel(event: Event | undefined): void {
    if (!event) return;
    event.isCancelled = true;
    if (event.heapIndex >= 0) this.events.remove(event);
  }

  /** A `main` that rejects is a bug. The process lives on after it, until it is killed. */
  spawn(name: string, machine: Machine, main: (process: Process) => Promise<void>): Process {
    const process = new Process(name, machine);
    this.processes.add(process);
    this.after(0, process, () => {
      main(process).catch((error: unknown) => this.bug(`${name} failed`, error));
    });
    return process;
  }

  kill(process: Process): void {
    if (!process.isAlive) return;
    process.isAlive = false;
    process.backlog = undefined;
    this.processes.delete(process);
    this.network.processGone(process);
    for (const listener of process.onExit) listener();
  }

  pause(process: Process): void {
    if (process.backlog) return;
    process.backlog = [];
    process.stoppedAtMs = this.nowMs;
    this.network.changed();
  }

  resume(process: Process): void {
    const { backlog } = process;
    if (!backlog) return;
    process.backlog = undefined;
    process.stopsMs.push(this.nowMs - process.stoppedAtMs);
    // They keep their times, and so come before anything that is due now.
    for (const event of backlog) if (!event.isCancelled) this.events.push(event);
    this.network.changed();
  }

  count(what: Counted): void {
    this.counts.set(what, (this.counts.get(what) ?? 0) + 1);
  }

  fault(what: Counted, victim: string): void {
    this.count(what);
    this.trace('FAULT', () => `${what}: ${victim}`);
  }

  /** The trace ends with the first violation. */
  trace(who: string, what: () => string): void {
    if (this.violation) return;
    this.lines?.push(`${(this.nowMs / 1000).toFixed(3).padStart(8)}  ${who.padEnd(12)} ${what()}`);
  }

  /** The first violation ends the run. */
  fail(promise: Broken, message: string): void {
    if (this.violation) return;
    this.trace('VIOLATION', () => message);
    this.violation = { promise, message, atMs: this.nowMs };
  }

  bug(what: string, error: unknown): void {
    this.fail('bug', `${what}: ${error instanceof Error ? error.stack : String(error)}`);
  }

  /** Runs events until `isDone`, a violation, or `untilMs`. Returns whether it is done. */
  async run(untilMs: number, isDone: () => boolean = () => false): Promise<boolean> {
    let atOnce = 0;
    while (!this.violation) {
      if (isDone()) return true;
      const event = this.events.peek();
      if (!event || event.atMs > untilMs) {
        this.nowMs = untilMs;
        break;
      }
      this.events.remove(event);
      const { owner } = event;
      if (owner?.backlog) owner.backlog.push(event);
      if (owner && (owner.backlog || !owner.isAlive)) continue;
      atOnce = event.atMs > this.nowMs ? 0 : atOnce + 1;
      if (atOnce > MOST_EVENTS_AT_ONCE)
        this.fail(5, `${owner?.name} spins, and time stands still.`);
      this.begin(event);
      // Node runs ticks only once no promise is left to settle.
      if (owner) await new Promise(nextTick);
      this.current = undefined;
      for (const listener of this.afterStep) listener(owner);
      owner?.onStep?.();
    }
    return false;
  }

  private begin({ atMs, owner, action }: Event): void {
    this.nowMs = Math.max(this.nowMs, atMs);
    this.current = owner;
    this.steps++;
    // eslint-disable-next-line @typescript-eslint/no-this-alias
    running = this;
    try {
      action();
    } catch (error) {
      this.bug(`${owner?.name ?? 'The simulator'} threw`, error);
    }
  }
}
