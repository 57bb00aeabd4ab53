/** A cluster with random queues, nodes and applications, all from one seed. */
import { HeddleError } from '../../../../lib/errors';
import type { ResourceRequest } from '../../../../lib/protocol/allocate';
import { percent, weight } from '../../../../lib/queues/defaults';
import type { UserIdentity } from '../../../../lib/tokens';
import { row, TestMaster, TestRm } from '../../core/testing/test-rm';
import { absolute, mb, queues, type Sketch } from './queues';

export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  }

  /** From 0 to `bound` - 1, by xorshift. */
  below(bound: number) {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (this.state >>> 4) % bound;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)]!;
  }

  oneIn(odds: number) {
    return this.below(odds) === 0;
  }
}

function randomSketch(dice: Dice, scheduler: string, depth: number): Sketch {
  const sketch: Sketch = {
    maximum: dice.pick([percent(100), percent(100), percent(70), percent(40), absolute(3072)]),
    maxRunningApplications: dice.pick([Infinity, Infinity, Infinity, 1, 3]),
    ...(scheduler === 'fair'
      ? {
          weight: 1 + dice.below(3),
          capacity: dice.pick([percent(0), absolute(2048)]),
          order: dice.pick(['fair', 'drf'] as const),
        }
      : { capacity: weight(dice.below(4)), priority: dice.below(2) }),
  };
  if (depth < 2 && dice.oneIn(3))
    return { ...sketch, queues: randomLevel(dice, scheduler, depth + 1) };
  const leaf: Sketch = {
    amShare: dice.pick([0.1, 0.5, 1]),
    preemptable: !dice.oneIn(6),
    fairShareTimeoutMs: 2000,
  };
  if (scheduler === 'fair')
    return { ...sketch, ...leaf, order: dice.pick(['fifo', 'fair', 'drf'] as const) };
  const limits = {
    userLimitPercent: dice.pick([100, 100, 25]),
    userLimitFactor: dice.pick([Infinity, Infinity, 1, 2]),
  };
  return { ...sketch, ...leaf, ...limits, order: dice.pick(['fifo', 'fair'] as const) };
}

function randomLevel(dice: Dice, scheduler: string, depth: number) {
  return Object.fromEntries(
    Array.from({ length: 2 + dice.below(2) }, (_, index) => [
      `q${depth}${index}`,
      randomSketch(dice, scheduler, depth),
    ]),
  );
}

export function randomQueues(dice: Dice) {
  const scheduler = dice.pick(['capacity', 'fair'] as const);
  return queues(scheduler, randomLevel(dice, scheduler, 0), {
    userMaxRunningApplications: dice.oneIn(5) ? { '*': 2 } : {},
    ...(dice.oneIn(2) && { preemption: { graceMs: 3000 } }),
  });
}

interface Job {
  readonly id: string;
  readonly user: UserIdentity;
  master?: TestMaster;
}

export class World {
  readonly dice: Dice;
  readonly rm: TestRm;
  readonly admin: UserIdentity;
  jobs: Job[] = [];
  private readonly users: UserIdentity[];

  constructor(seed: number) {
    this.dice = new Dice(seed);
    this.rm = new TestRm({ minimumAllocation: mb(256), amExpiryMs: 1e9 }, randomQueues(this.dice));
    this.admin = this.rm.addUser('admin', { admin: true });
    this.users = [this.rm.alice, this.rm.addUser('bob'), this.rm.addUser('carol')];
    for (let count = 1 + this.dice.below(5); count > 0; count--) this.addNode();
  }

  get engine() {
    return this.rm.core.state.scheduler.engine;
  }

  /** Has every AM register if it must, fetch its grants and start them. */
  serveMasters() {
    const { rm } = this;
    rm.settle();
    this.jobs = this.jobs.filter(({ id }) => rm.report(id, this.admin).finalStatus === 'UNDEFINED');
    for (const job of this.jobs) {
      const { kind, attempts } = rm.report(job.id, job.user);
      const { id, state } = attempts.at(-1)!;
      if (kind === 'COMMAND' || (state !== 'LAUNCHED' && state !== 'RUNNING'))
        job.master = undefined;
      else if (state === 'LAUNCHED') (job.master = new TestMaster(rm, job.id, id)).register();
      if (job.master && rm.report(job.id, job.user).attempts.at(-1)!.state === 'RUNNING')
        job.master.run();
    }
  }

  /** Does one random thing. Returns whether that may have left a queue above its maximum. */
  act(): boolean {
    const { dice, rm } = this;
    const job = this.jobs.length > 0 ? dice.pick(this.jobs) : undefined;
    const leaf = () => dice.pick(this.engine.root.subtree.filter(({ isLeaf }) => isLeaf)).path;
    const actions: [odds: number, action: () => unknown, shrinks?: true][] = [
      [8, () => this.submit(leaf())],
      [12, () => job?.master?.run(...this.randomAsk())],
      [14, () => this.endOne()],
      [6, () => rm.pass(dice.pick([300, 1000, 4000]))],
      [1, () => rm.pass(61_000)],
      [2, () => job && rm.core.kill(this.admin, job.id, '')],
      [2, () => job && rm.core.move(this.admin, job.id, leaf())],
      [2, () => job && rm.core.setPriority(this.admin, job.id, dice.below(3))],
      [
        2,
        () =>
          job?.master?.allocate({
            [dice.pick(['blacklistAdditions', 'blacklistRemovals'])]: [dice.pick(rm.nodes).id],
          }),
      ],
      [1, () => this.addNode()],
      [1, () => this.toggleNode(), true],
      [1, () => this.refresh(), true],
      [dice.oneIn(3) ? 1 : 0, () => rm.restart(), true],
    ];
    const [, action, shrinks] = dice.pick(
      actions.flatMap((entry) => Array.from({ length: entry[0] }, () => entry)),
    );
    try {
      action();
    } catch (error) {
      if (!(error instanceof HeddleError)) throw error;
    }
    this.serveMasters();
    return shrinks ?? false;
  }

  /** Ends a random container that is not an AM. Returns whether there was one. */
  endOne() {
    const running = [...this.rm.core.state.containers.values()].filter(
      ({ state, allocation }) => state === 'RUNNING' && allocation.role === 'task',
    );
    if (running.length === 0) return false;
    const { id, node } = this.dice.pick(running);
    this.rm.nodeOf(node.record.id).end(id, 0);
    return true;
  }

  private refresh() {
    const loaded = randomQueues(this.dice);
    this.rm.core.refreshQueues(loaded);
    this.rm.queues = loaded;
  }

  private addNode() {
    const { dice, rm } = this;
    const capacity = {
      memoryMb: dice.pick([2048, 4096, 4096, 8192]),
      vcores: dice.pick([2, 4, 8]),
      ...(dice.oneIn(4) && { gpu: 2 }),
    };
    rm.addNode(`h${rm.nodes.length}:1`, capacity, {
      rack: `/r${dice.below(2)}`,
      label: rm.nodes.length > 0 && dice.oneIn(5) ? 'x' : '',
    });
  }

  private toggleNode() {
    const node = this.dice.pick(this.rm.nodes);
    node.silent = !node.silent;
    if (!node.silent) return;
    node.containers.clear();
    this.rm.core.unregisterNode(node.id, []);
  }

  private randomSize() {
    const { dice } = this;
    return {
      memoryMb: dice.pick([256, 512, 512, 1024, 2048, 3584]),
      vcores: dice.pick([0, 1, 1, 2]),
      ...(dice.oneIn(10) && { gpu: 1 }),
    };
  }

  private submit(queue: string) {
    const { dice } = this;
    const user = dice.pick(this.users);
    const kind = dice.pick([
      'APPLICATION_MASTER',
      'APPLICATION_MASTER',
      'COMMAND',
      'UNMANAGED',
    ] as const);
    const size =
      kind === 'UNMANAGED'
        ? {}
        : { resource: kind === 'COMMAND' ? this.randomSize() : mb(dice.pick([256, 512])) };
    this.jobs.push({
      user,
      id: this.rm.submit(
        { kind, queue, label: dice.oneIn(8) ? 'x' : '', priority: Number(dice.oneIn(5)), ...size },
        user,
      ),
    });
  }

  private randomAsk(): ResourceRequest[] {
    const { dice, rm } = this;
    const count = dice.below(7);
    const key = {
      priority: dice.below(2),
      allocationRequestId: dice.below(2),
      capability: this.randomSize(),
    };
    if (dice.oneIn(4)) return [row(count, { ...key, gang: { onePerNode: dice.oneIn(4) } })];
    if (!dice.oneIn(3)) return [row(count, { ...key, ...(dice.oneIn(8) && { label: 'x' }) })];
    const resourceName = dice.oneIn(3) ? `/r${dice.below(2)}` : dice.pick(rm.nodes).id;
    return [
      row(count, { ...key, resourceName }),
      row(count, { ...key, relaxLocality: !dice.oneIn(3) }),
    ];
  }
}
