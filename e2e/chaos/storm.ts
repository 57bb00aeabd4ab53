/** The faults of the chaos test, each of which begins, lets some tasks end, and is undone. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { HeddleClient } from '../../client';
import { isAlive, sendSignal } from '../../lib/processes';
import type { Dice } from '../../services/resourcemanager/scheduler/testing/random-world';
import { type TestCluster, waitFor } from '../support';

export const EXPIRY_MS = 4000;
const RM = 'resourcemanager';
export const NODES = ['node-1', 'node-2', 'node-3'];

export type Fault = (storm: Storm) => Promise<void>;

export interface Scene {
  readonly cluster: TestCluster;
  readonly client: HeddleClient;
  readonly dice: Dice;
  /** Lets some more tasks end. */
  advance(): Promise<void>;
  nodeLost(nodeId: string): Promise<void>;
  note(what: string): void;
}

export class Storm {
  constructor(readonly scene: Scene) {}

  anyNode(): string {
    return this.scene.dice.pick(NODES);
  }

  /** A fault's length is an input of the test, like its victim. */
  async linger(mostMs = 1000): Promise<void> {
    const { dice } = this.scene;
    await sleep(dice.below(mostMs / 2));
    await this.scene.advance();
    await sleep(dice.below(mostMs / 2));
  }

  async frozen(pid: number, meanwhile: () => Promise<unknown>): Promise<void> {
    sendSignal(pid, 'SIGSTOP');
    await meanwhile().finally(() => sendSignal(pid, 'SIGCONT'));
  }

  /** They stay dead for a while, since what restarts them is frozen. */
  async kill(names: readonly string[]): Promise<void> {
    const { cluster } = this.scene;
    this.scene.note(`kill -9 ${names.join(', ')}`);
    const pids = names.map((name) => cluster.daemon(name).pid);
    await this.frozen(cluster.local.child.pid!, async () => {
      for (const pid of pids) sendSignal(pid, 'SIGKILL');
      await this.linger();
    });
    // Not until they are ready: the next fault may as well find them starting.
    for (const [index, name] of names.entries()) {
      await waitFor(() => {
        const { pid } = cluster.daemon(name);
        return pid !== pids[index] && isAlive(pid);
      }, `another ${name}`);
    }
  }

  freeze(name: string, meanwhile: () => Promise<unknown> = () => this.linger()): Promise<void> {
    this.scene.note(`SIGSTOP ${name}`);
    return this.frozen(this.scene.cluster.daemon(name).pid, meanwhile);
  }

  /** Waits for an ApplicationMaster of an attempt that is under way. */
  async anyMaster() {
    const { cluster, client, dice } = this.scene;
    const choice = dice.below(6);
    return waitFor(async () => {
      const masters = [];
      const drivers = cluster
        .containerProcesses()
        .filter(({ command }) => command.startsWith(process.execPath) && / driver /.test(command));
      for await (const { id } of client.listApplications({ states: ['RUNNING'] })) {
        const attempt = (await client.getReport(id)).attempts.at(-1)!;
        const driver = drivers.find(({ containerId }) => containerId === attempt.containerId);
        if (driver) masters.push({ id, attempt, pid: driver.pid });
      }
      return masters[choice % masters.length];
    }, 'an ApplicationMaster');
  }

  async loseNode(name: string, meanwhile: () => Promise<void>): Promise<void> {
    const { cluster } = this.scene;
    await cluster.waitForNodes();
    const { nodeId } = await waitFor(() => cluster.daemon(name).nodeId && cluster.daemon(name));
    await this.freeze(name, async () => {
      await waitFor(
        async () =>
          (await cluster.nodes()).some(({ id, state }) => id === nodeId && state === 'LOST'),
        `${name} to be lost`,
      );
      await this.scene.nodeLost(nodeId!);
      await meanwhile();
    });
  }
}

/** None of these may cost a container. */
export const HARMLESS: readonly Fault[] = [
  (storm) => storm.kill([RM]),
  (storm) => storm.kill([storm.anyNode()]),
  (storm) => storm.kill([RM, storm.anyNode()]),
  (storm) => storm.kill([RM, ...NODES]),
  (storm) => storm.freeze(RM),
  (storm) => storm.freeze(RM, () => storm.kill([storm.anyNode()])),
  (storm) => storm.freeze(storm.anyNode()),
  (storm) => storm.freeze(storm.anyNode(), () => storm.kill([RM])),
  async (storm) => {
    const { attempt, pid } = await storm.anyMaster();
    storm.scene.note(`SIGSTOP ${attempt.id}`);
    await storm.frozen(pid, () => (storm.scene.dice.oneIn(2) ? storm.linger() : storm.kill([RM])));
  },
];

export const HARMFUL: readonly Fault[] = [
  async (storm) => {
    const { attempt, pid } = await storm.anyMaster();
    storm.scene.note(`kill -9 ${attempt.id}`);
    sendSignal(pid, 'SIGKILL');
    await (storm.scene.dice.oneIn(2) ? storm.linger() : storm.kill([RM]));
  },
  async (storm) => {
    const { id, attempt, pid } = await storm.anyMaster();
    storm.scene.note(`SIGSTOP ${attempt.id}, until it is replaced`);
    await storm.frozen(pid, async () => {
      await storm.linger();
      await waitFor(async () => {
        const { attempts } = await storm.scene.client.getReport(id);
        return attempts.find((each) => each.id === attempt.id)!.finishTimeMs > 0;
      }, `${attempt.id} to expire`);
    });
  },
  // An ApplicationMaster on a frozen node runs on beside its successor.
  async (storm) => {
    const { attempt } = await storm.anyMaster();
    const { name } = await waitFor(() => storm.scene.cluster.daemon(attempt.nodeId));
    await storm.loseNode(name, () => storm.linger(3000));
  },
  (storm) => storm.loseNode(storm.anyNode(), () => storm.kill([RM])),
  (storm) => storm.freeze(RM, () => Promise.all([storm.linger(), sleep(EXPIRY_MS + 1000)])),
];
