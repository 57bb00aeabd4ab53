/** Users and admins, who act through the real SDK. Each command is a process at the desk. */
import { AdminClient, type ApplicationReport, HeddleClient } from '../../client';
import { sleep } from '../../lib/async';
import { hasReason, messageOf, type Reason } from '../../lib/errors';
import { isTransient } from '../../lib/rpc/connection';
import type { Cluster } from '../cluster/cluster';
import type { Job } from './jobs';
import { QUEUE_NAMES } from './setup';

const ADMIN = '/admin';
const USERS = ['/alice', '/bob'] as const;
/** The queue has been removed, or the RM has restarted and forgotten the nodes that were away. */
const PASSING_REFUSALS: readonly Reason[] = [
  'UNKNOWN_QUEUE',
  'QUEUE_STOPPED',
  'INVALID_RESOURCE_REQUEST',
  'APPLICATION_ID_EXPIRED',
];
/** Also: the application has ended, the node is forgotten, or a queue to be removed is in use. */
const ADMIN_REFUSALS: readonly Reason[] = [
  ...PASSING_REFUSALS,
  'INVALID_REQUEST',
  'NOT_FOUND',
  'BAD_FILE',
  'LIMIT_REACHED',
  'APPLICATION_NOT_FOUND',
];

export class Users {
  readonly jobs = new Map<string, Job>();
  /** By application id: the jobs that have been acknowledged, and the reports that ended them. */
  readonly acknowledged = new Map<string, Job>();
  readonly endings = new Map<string, ApplicationReport>();
  /** How many commands have yet to finish. */
  busy = 0;

  constructor(private readonly cluster: Cluster) {}

  /** Call while there are no faults: an `addUser` that is repeated replaces the user. */
  enrol(): void {
    const { desk, adminFile } = this.cluster;
    desk.disk.put(ADMIN, adminFile);
    this.asAdmin('adds the users', async (admin) => {
      for (const path of USERS) desk.disk.put(path, await admin.addUser({ name: path.slice(1) }));
    });
  }

  submit(job: Job): void {
    const { cluster } = this;
    this.jobs.set(job.name, job);
    this.run(job.name, async () => {
      const client = await HeddleClient.connect({ cluster: cluster.world.dice.pick(USERS) });
      const id = await this.submitUntilTaken(client, job);
      this.acknowledged.set(id, job);
      while (!this.endings.has(id)) {
        try {
          this.endings.set(id, await client.wait(id));
        } catch (error) {
          // A deposed leader may say so. The checks see to it that the true one never does.
          if (!hasReason(error, 'APPLICATION_NOT_FOUND')) throw error;
          await sleep(500);
        }
      }
    });
  }

  /** A command that the cluster refuses, or does not answer, is given up. */
  asAdmin(what: string, act: (admin: AdminClient, client: HeddleClient) => Promise<unknown>): void {
    const { world } = this.cluster;
    world.trace('admin', () => what);
    this.run('admin', async () => {
      const options = { cluster: ADMIN, outageTimeoutMs: 10_000 };
      try {
        await act(await AdminClient.connect(options), await HeddleClient.connect(options));
      } catch (error) {
        if (!isTransient(error) && !hasReason(error, ...ADMIN_REFUSALS)) throw error;
        world.trace('admin', () => `gives up: ${messageOf(error)}`);
      }
    });
  }

  /** The SDK retries a submission itself. One that it gives up on is made anew, under a new name. */
  private async submitUntilTaken(client: HeddleClient, job: Job): Promise<string> {
    const { dice } = this.cluster.world;
    for (let tries = 1; ; tries++) {
      try {
        const name = `${job.name}#${tries}`;
        return await client.submit({ ...job.submission, name, queue: dice.pick(QUEUE_NAMES) });
      } catch (error) {
        if (!isTransient(error) && !hasReason(error, ...PASSING_REFUSALS)) throw error;
        await sleep(500);
      }
    }
  }

  private run(name: string, command: () => Promise<void>): void {
    const { world, desk } = this.cluster;
    this.busy++;
    world.spawn(name, desk, async (process) => {
      await command();
      this.busy--;
      world.kill(process);
    });
  }
}
