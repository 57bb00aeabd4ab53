/** What a NodeManager keeps across restarts: who it is, and one file for each container. */
import { randomUUID } from 'node:crypto';
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { SerialQueues } from '../../lib/async';
import { checkDevices } from '../../lib/devices';
import { HeddleError, messageOf } from '../../lib/errors';
import { parseContainerId } from '../../lib/ids';
import { checkResource } from '../../lib/resources';
import { describeSystemError } from '../../lib/text-file';
import type { CgroupPlace, ContainerRecord } from './core/container';
import { foldersIn } from './folders';
import { readStoredFile, writeStoredFile } from './stored-file';

export interface Membership {
  readonly nodeId: string;
  readonly nodeToken: string;
  /** Of the ResourceTrackerService. */
  readonly addresses: readonly string[];
  /** The CAs to trust, as PEM. Without them, the cluster is plaintext. */
  readonly ca?: string | undefined;
  /** The highest seen since the node joined. */
  readonly epoch?: number | undefined;
}

export interface NodeIdentityRecord {
  readonly storageId: string;
  readonly membership?: Membership;
}

function isSoundIdentity({ storageId, membership }: Partial<NodeIdentityRecord>): boolean {
  if (typeof storageId !== 'string') return false;
  if (membership === undefined) return true;
  const { nodeId, nodeToken, addresses, ca = '', epoch = 0 } = membership;
  if (!Number.isSafeInteger(epoch)) return false;
  return [nodeId, nodeToken, ca, ...addresses].every((field) => typeof field === 'string');
}

/** Whatever is in it will be killed. */
function isCgroupOf(containerId: string, { version, folders }: CgroupPlace): boolean {
  const { memory, cpu, cpuacct, pids } = folders;
  const isNamed = [memory, cpu, cpuacct, pids].every((path) => path.endsWith(`/${containerId}`));
  return isNamed && [1, 2].includes(version);
}

function isSoundRecord(record: Partial<ContainerRecord>): boolean {
  const { containerId = '', resource, process: launched, outcome } = record;
  if (!resource || (record.complete && !outcome) || (launched && !(launched.pid > 1))) return false;
  if (launched?.cgroup && !isCgroupOf(containerId, launched.cgroup)) return false;
  parseContainerId(containerId);
  checkResource(resource);
  checkDevices(record.devices ?? {});
  const numbers = [record.priority, record.creationTimeMs, record.killGraceMs, record.timeoutMs];
  return numbers.every(Number.isInteger);
}

export class NodeStore {
  private readonly queues = new SerialQueues();
  private readonly identityPath: string;
  private readonly records: string;

  constructor(dir: string) {
    this.identityPath = join(dir, 'node.json');
    this.records = foldersIn(dir).records;
  }

  /**
   * Call before making the folders. Under its old identity, a node without its records would prove
   * to the RM that their containers never ran.
   */
  async checkComplete(): Promise<void> {
    const exists = (path: string): Promise<unknown> => stat(path).catch(() => false);
    if (!(await exists(this.identityPath)) || (await exists(this.records))) return;
    throw new HeddleError(
      'CANNOT_START',
      `${this.records} is missing. End the processes of this node's containers, if it has any, ` +
        `remove ${this.identityPath}, and start the NodeManager with --join.`,
    );
  }

  /** A new identity is stored when the node joins, which is before anyone can have seen it. */
  async readIdentity(): Promise<NodeIdentityRecord> {
    const remedy = 'Remove it, and start the NodeManager with --join.';
    return (
      (await readStoredFile(this.identityPath, isSoundIdentity, remedy)) ?? {
        storageId: randomUUID(),
      }
    );
  }

  /** Not a HeddleError, which the link would take for the RM's refusal. */
  async writeIdentity(identity: NodeIdentityRecord): Promise<void> {
    await writeStoredFile(this.identityPath, identity).catch((error: unknown) => {
      const cause = `cannot write ${this.identityPath}: ${describeSystemError(error)}`;
      throw new Error(`${cause}. Free some space or repair the disk, then start it again`, {
        cause: error,
      });
    });
  }

  async readRecords(): Promise<ContainerRecord[]> {
    const remedy = "End that container's processes, if it has any, and remove the file.";
    const records: ContainerRecord[] = [];
    for (const name of await readdir(this.records)) {
      const path = join(this.records, name);
      if (name.endsWith('.tmp')) await rm(path, { force: true });
      if (!/^container_.*\.json$/.test(name)) continue;
      const record = await readStoredFile(path, isSoundRecord, remedy).catch(
        async (error: unknown) => {
          await this.replaceStorageId();
          throw error;
        },
      );
      if (record) records.push(record);
    }
    return records;
  }

  writeRecord(record: ContainerRecord): Promise<void> {
    const { containerId } = record;
    return this.queues.run(containerId, () => writeStoredFile(this.pathOf(containerId), record));
  }

  /** Not made durable: a record that comes back is only reported and forgotten once more. */
  removeRecord(containerId: string): Promise<void> {
    return this.queues.run(containerId, () => rm(this.pathOf(containerId), { force: true }));
  }

  /** A record is about to be removed by hand, so the lack of one must no longer prove anything. */
  private async replaceStorageId(): Promise<void> {
    const identity = await this.readIdentity();
    if (!identity.membership) return;
    await this.writeIdentity({ ...identity, storageId: randomUUID() }).catch((error: unknown) => {
      throw new HeddleError('CANNOT_START', `The NodeManager ${messageOf(error)}.`);
    });
  }

  private pathOf(containerId: string): string {
    return join(this.records, `${containerId}.json`);
  }
}
