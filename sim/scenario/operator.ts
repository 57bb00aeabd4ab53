import type { Cluster } from '../cluster/cluster';
import type { Node } from '../cluster/node';
import type { Dice } from '../world/dice';
import type { World } from '../world/world';
import { QUEUE_NAMES, randomQueues } from './setup';
import type { Users } from './users';

/** What an admin does while the faults are on. */
export class Operator {
  private readonly world: World;
  private readonly dice: Dice;

  constructor(
    private readonly cluster: Cluster,
    private readonly users: Users,
  ) {
    this.world = cluster.world;
    this.dice = cluster.world.dice;
  }

  /** Without the refresh, the file is met at the next restart. */
  reloadQueues(): void {
    const { cluster, dice } = this;
    const before = cluster.queues.config;
    cluster.queues = randomQueues(dice, before.scheduler);
    const names = cluster.queues.config.root.children?.map(({ name }) => name) ?? [];
    this.world.fault('queue file changed', names.join(' '));
    if (before.root.children?.some(({ name }) => !names.includes(name)))
      this.world.count('queue removed');
    if (dice.chance(0.8))
      this.users.asAdmin('reloads the queues', (admin) => admin.refreshQueues());
  }

  drain({ id }: Node): void {
    const timeoutMs = this.dice.pick([0, 3000, Infinity]);
    this.world.fault('drain', id);
    this.users.asAdmin(`drains ${id}`, (admin) => admin.drainNode(id, { timeoutMs }));
  }

  /** Call it again and again: a drain can arrive late. */
  undrain(): void {
    const drains = this.cluster.managers.leader?.core?.state.drains;
    for (const id of drains?.keys() ?? [])
      this.users.asAdmin(`undrains ${id}`, (admin) => admin.undrainNode(id));
  }

  meddle(): void {
    const { users, dice } = this;
    const [id, job] =
      dice.pick([...users.acknowledged].filter(([id]) => !users.endings.has(id))) ?? [];
    if (!id || !job) return;
    if (dice.chance(0.5)) {
      this.world.fault('kill', id);
      job.isKilled = true;
      users.asAdmin(`kills ${id}`, (_, client) => client.kill(id));
    } else {
      const queue = dice.pick(QUEUE_NAMES);
      this.world.fault('move', id);
      users.asAdmin(`moves ${id} to ${queue}`, (_, client) => client.move(id, queue));
    }
  }

  rollKeys(): void {
    this.world.fault('key roll', 'by an admin');
    this.users.asAdmin('rolls the keys', (admin) => admin.rollKeys());
  }
}
