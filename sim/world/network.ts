/** Who can reach whom, and how often messages go wrong. `call.ts` carries them. */
import type { MethodDefinition } from '../../lib/rpc/definition';
import type { Call } from './call';
import type { ServerEnd } from './server-end';
import type { Machine, Process, World } from './world';

export interface Served {
  readonly method: MethodDefinition;
  readonly handle: (call: ServerEnd) => void;
}

export interface Port {
  readonly process: Process;
  /** By path. Until it is set, calls wait in `early`. */
  served: Map<string, Served> | undefined;
  readonly early: (() => void)[];
}

/** The chance of each, for one message. */
export interface Weather {
  readonly drop: number;
  readonly late: number;
  readonly repeat: number;
  readonly doorbellLoss: number;
}

export const CALM: Weather = { drop: 0, late: 0, repeat: 0, doorbellLoss: 0 };

/** Sees each call as its server does. */
export interface Tap {
  /** The call has arrived. What it returns sees each of the server's answers as it is sent. */
  (call: ServerEnd): ((answer: Buffer) => void) | undefined;
}

/** Nothing passes between a machine of one side and one of the other. */
export type Partition = readonly [readonly Machine[], readonly Machine[]];

export class Network {
  weather = CALM;
  /** By address. */
  readonly ports = new Map<string, Port>();
  readonly machines = new Map<string, Machine>();
  readonly calls = new Set<Call>();
  readonly taps: Tap[] = [];
  private readonly partitions = new Set<Partition>();
  private lastPort = 40_000;

  constructor(readonly world: World) {}

  freePort(): number {
    return ++this.lastPort;
  }

  reaches(from: Machine, to: Machine): boolean {
    if (!from.isUp || !to.isUp) return false;
    for (const [one, other] of this.partitions) {
      if (one.includes(from) && other.includes(to)) return false;
      if (one.includes(to) && other.includes(from)) return false;
    }
    return true;
  }

  cut(partition: Partition): void {
    this.partitions.add(partition);
    this.changed();
  }

  mend(partition: Partition): void {
    this.partitions.delete(partition);
    this.changed();
  }

  processGone(process: Process): void {
    for (const [address, port] of this.ports) {
      if (port.process === process) this.ports.delete(address);
    }
    for (const call of this.calls) call.processGone(process);
  }

  /** Call when a machine or a process has stopped answering, or answers again. */
  changed(): void {
    for (const call of this.calls) call.reconsider();
  }
}
