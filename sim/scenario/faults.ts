/** What goes wrong. Each fault ends by itself, or at `heal`. */
import type { Cluster } from '../cluster/cluster';
import type { Node } from '../cluster/node';
import type { Seat } from '../cluster/resource-managers';
import type { Wrapper } from '../cluster/wrapper';
import type { Counted } from '../coverage';
import { CALM } from '../world/network';
import type { Machine, Process } from '../world/world';
import type { Operator } from './operator';

const HOUR_MS = 3_600_000;

export class Faults {
  /** The nodes that have been drained or made unhealthy, and the programs that were killed. */
  readonly troubled = new Set<Node>();
  readonly struck = new Set<Wrapper>();
  private readonly repairs = new Set<() => void>();
  private isHealed = false;
  private readonly kinds: readonly (() => void)[] = [
    () => this.crashManager(),
    () => this.crashManager(),
    () => this.pause('RM pause', this.leader()?.term?.process),
    () => this.partition([this.leader()?.machine], 'RM cut off'),
    () => this.cutFromStore(),
    () => this.cutFromStore(),
    () => this.rebootManager(),
    () => this.crashNode(),
    () => this.crashNode(),
    () => this.pause('NM pause', this.node()?.process),
    () => this.partition([this.node()?.machine], 'node cut off'),
    () =>
      this.partition(
        this.machines().filter(() => this.dice.chance(0.5)),
        'split network',
      ),
    () => this.rebootNode(),
    () => this.stopNode(),
    () => this.sicken(),
    () => this.crashProgram(true),
    () => this.crashProgram(true),
    () => this.crashProgram(false),
    () => this.pause('AM pause', this.program(true)?.program),
    () => this.pause('container pause', this.program(false)?.program),
    () => this.jumpClock(),
    () => this.operator.reloadQueues(),
    () => this.drain(),
    () => this.operator.meddle(),
    () => this.operator.rollKeys(),
  ];

  constructor(
    private readonly cluster: Cluster,
    private readonly operator: Operator,
  ) {}

  private get world(): Cluster['world'] {
    return this.cluster.world;
  }

  private get dice(): Cluster['world']['dice'] {
    return this.world.dice;
  }

  /** A run leaves many kinds out, so that the rest meet each other more often. */
  unleash(forMs: number): void {
    const { world, dice } = this;
    const rate = (): number => dice.pick([0, 0, 0.01, 0.05]);
    const doorbellLoss = dice.pick([0, 0.2, 1]);
    world.network.weather = { drop: rate(), late: rate(), repeat: 4 * rate(), doorbellLoss };
    for (const machine of this.machines()) {
      if (!dice.chance(0.3)) continue;
      machine.skewMs = dice.between(-3000, 3000);
      world.count('clock skew');
    }
    const kinds = this.kinds.filter(() => dice.chance(0.4));
    for (let left = dice.between(2, 14); left > 0; left--) {
      const fault = dice.pick(kinds);
      if (fault) world.after(dice.between(0, forMs), undefined, fault);
    }
  }

  heal(): void {
    this.world.trace('FAULT', () => 'all faults end');
    this.isHealed = true;
    this.world.network.weather = CALM;
    for (const repair of this.repairs) repair();
    for (const machine of this.machines()) machine.skewMs = 0;
  }

  private machines(): Machine[] {
    return [...this.world.network.machines.values()];
  }

  private leader(): Seat | undefined {
    const { seats, leader } = this.cluster.managers;
    return seats.find(({ term }) => term === leader);
  }

  private node(): Node | undefined {
    return this.dice.pick(this.cluster.nodes);
  }

  private program(isMaster: boolean): Wrapper | undefined {
    const all = this.cluster.nodes.flatMap(({ live }) => [...live]);
    return this.dice.pick(
      all.filter(({ program }) => program && !program.environment.HEDDLE_TOKEN_FILE !== isMaster),
    );
  }

  private repairLater(repair: () => void): void {
    const once = (): void => {
      if (this.repairs.delete(once)) repair();
    };
    this.repairs.add(once);
    const { dice } = this;
    const delayMs = dice.chance(0.5) ? dice.spread(10, 5000) : dice.between(5000, 35_000);
    this.world.after(this.isHealed ? 0 : delayMs, undefined, once);
  }

  /** Now, a few events on, or between a write and its answer: most moments are idle ones. */
  private atSomePoint(process: Process | undefined, strike: () => void): void {
    if (!process?.isAlive) return;
    const when = this.dice.pick(['now', 'soon', 'at a write']);
    const once = (): void => {
      process.onStep = process.onDurable = undefined;
      if (this.isHealed || !process.isAlive) return;
      if (when === 'at a write') this.world.count('crash between a write and its reply');
      strike();
    };
    let stepsLeft = this.dice.between(1, 30);
    if (when === 'now') once();
    else if (when === 'soon') process.onStep = () => --stepsLeft > 0 || once();
    else process.onDurable = () => --stepsLeft % 3 > 0 || once();
  }

  private crashManager(): void {
    const seat = this.leader();
    if (!seat) return;
    const { managers } = this.cluster;
    this.atSomePoint(seat.term?.process, () => {
      this.world.fault('RM crash', seat.machine.name);
      managers.crash(seat);
      this.repairLater(() => managers.restart(seat));
    });
  }

  private rebootManager(): void {
    const seat = this.leader();
    if (!seat) return;
    const { managers } = this.cluster;
    this.atSomePoint(seat.term?.process, () => {
      this.world.fault('RM reboot', seat.machine.name);
      seat.machine.isUp = false;
      managers.crash(seat);
      // Two RMs keep their files on a server, which stays up.
      if (!managers.hasStandby) managers.disk.cutPower(this.dice);
      this.powerUpLater(seat.machine, () => managers.restart(seat));
    });
  }

  private crashNode(): void {
    const node = this.node();
    const process = node?.process;
    if (!node || !process) return;
    this.atSomePoint(process, () => {
      this.world.fault('NM crash', node.id);
      this.world.kill(process);
      this.repairLater(() => node.start());
    });
  }

  private rebootNode(): void {
    const node = this.node();
    if (!node) return;
    this.atSomePoint(node.process, () => {
      this.world.fault('node reboot', node.id);
      node.cutPower();
      this.powerUpLater(node.machine, () => node.start());
    });
  }

  private powerUpLater(machine: Machine, start: () => void): void {
    this.world.network.changed();
    this.repairLater(() => {
      machine.isUp = true;
      this.world.network.changed();
      start();
    });
  }

  private stopNode(): void {
    const node = this.node();
    const containers = this.dice.pick(['leave', 'leave', 'kill']);
    if (node?.stop(containers, () => this.repairLater(() => node.start())))
      this.world.fault(containers === 'kill' ? 'NM shutdown' : 'NM upgrade', node.id);
  }

  private sicken(): void {
    const node = this.node();
    if (!node) return;
    this.world.fault('unhealthy node', node.id);
    this.troubled.add(node);
    node.problem = 'ERROR: a disk is failing.';
    this.repairLater(() => (node.problem = undefined));
  }

  private crashProgram(isMaster: boolean): void {
    const wrapper = this.program(isMaster);
    if (!wrapper) return;
    const strike = (): void => {
      if (!wrapper.isAlive || this.isHealed) return;
      this.world.fault(isMaster ? 'AM crash' : 'container crash', wrapper.containerId);
      this.struck.add(wrapper);
      wrapper.end(137);
    };
    let stepsLeft = this.dice.between(1, 20);
    if (isMaster && wrapper.program) wrapper.program.onStep = () => --stepsLeft > 0 || strike();
    else strike();
  }

  private pause(fault: Counted, process: Process | undefined): void {
    if (!process?.isAlive || process.backlog) return;
    const strike = (): void => {
      process.onStep = undefined;
      if (this.isHealed || !process.isAlive) return;
      this.world.fault(fault, process.name);
      this.world.pause(process);
      this.repairLater(() => this.world.resume(process));
    };
    let stepsLeft = this.dice.between(1, 10);
    if (this.dice.chance(0.5)) strike();
    else process.onStep = () => --stepsLeft > 0 || strike();
  }

  /** Without `from`, the side is cut off from all other machines. */
  private partition(
    machines: readonly (Machine | undefined)[],
    fault: Counted,
    from?: Machine[],
  ): void {
    const side = machines.filter((machine) => machine !== undefined);
    if (side.length === 0) return;
    const { network } = this.world;
    const partition = [
      side,
      from ?? this.machines().filter((each) => !side.includes(each)),
    ] as const;
    const names = partition.map((part) => part.map(({ name }) => name).join(' ')).join(' | ');
    this.world.fault(fault, names);
    network.cut(partition);
    this.repairLater(() => {
      this.world.trace('FAULT', () => `mended: ${names}`);
      network.mend(partition);
    });
  }

  /** Some machines still reach the old leader alone, and the others reach both. */
  private cutFromStore(): void {
    const { managers, nodes, desk } = this.cluster;
    const leader = this.leader()?.machine;
    if (!managers.hasStandby || !leader) return;
    const others = [desk, ...nodes.map(({ machine }) => machine)];
    const loyal = others.filter(() => this.dice.chance(0.6));
    const standbys = managers.seats.map(({ machine }) => machine).filter((each) => each !== leader);
    this.partition([leader, ...loyal], 'leader cut from etcd', [
      managers.store.machine,
      ...standbys,
    ]);
  }

  private jumpClock(): void {
    const { dice } = this;
    const machine = dice.pick([this.leader()?.machine, this.node()?.machine]);
    if (!machine) return;
    const jumpMs = dice.spread(2000, 2 * HOUR_MS) * dice.pick([1, -1]);
    this.world.fault(
      jumpMs > 0 ? 'clock jumps ahead' : 'clock jumps back',
      `${machine.name} ${jumpMs} ms`,
    );
    machine.skewMs += jumpMs;
    this.repairLater(() => {
      this.world.trace('FAULT', () => `clock set right: ${machine.name}`);
      machine.skewMs = 0;
    });
  }

  private drain(): void {
    const node = this.node();
    if (!node) return;
    this.troubled.add(node);
    this.operator.drain(node);
    this.repairLater(() => this.operator.undrain());
  }
}
