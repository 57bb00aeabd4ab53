/** What a NodeManager keeps across restarts: who it is, and one file for each container. */
import { randomUUID } from 'node:crypto';
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { SerialQueues } from '../../lib/async';
import { checkDevices } from '../../lib/devices';
import { writeFileDurably } from '../../lib/durable-file';
import { errorCode, HeddleError } from '../../lib/errors';
import { parseContainerId } from '../../lib/ids';
import { checkResource } from '../../lib/resources';
import { describeSystemError } from '../../lib/text-file';
import type { CgroupPlace, ContainerRecord } from './core/container';
import { foldersIn } from './folders';

const FORMAT_VERSION = 1;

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

function write(path: string, fields: object): Promise<void> {
  return writeFileDurably(path, JSON.stringify({ formatVersion: FORMAT_VERSION, ...fields }));
}

/** Undefined when there is no such file. `remedy` says what to do about a damaged one. */
async function read<Stored>(
  path: string,
  isSound: (stored: Partial<Stored>) => boolean,
  remedy: string,
): Promise<Stored | undefined> {
  let text: string;
  try {
    text = await readFile(path, 'utf8');
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw new HeddleError('CANNOT_START', `Cannot read ${path}: ${describeSystemError(error)}.`);
  }
  let problem = `is damaged. ${remedy}`;
  try {
    const { formatVersion, ...stored } = JSON.parse(text) as { formatVersion: number };
    if (formatVersion === FORMAT_VERSION && isSound(stored)) return stored as Stored;
    if (formatVersion > FORMAT_VERSION) {
      problem = 'was written by a later release of Heddle. Run that release, or use another --dir.';
    }
  } catch {
    // The parser's own message could quote the node's token.
  }
  throw new HeddleError('CANNOT_START', `${path} ${problem}`);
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

  /** A new identity is stored when the node joins, which is before anyone can have seen it. */
  async readIdentity(): Promise<NodeIdentityRecord> {
    const remedy = 'Remove it, and start the NodeManager with --join.';
    return (await read(this.identityPath, isSoundIdentity, remedy)) ?? { storageId: randomUUID() };
  }

  writeIdentity(identity: NodeIdentityRecord): Promise<void> {
    return write(this.identityPath, identity);
  }

  async readRecords(): Promise<ContainerRecord[]> {
    const remedy = "End that container's processes, if it has any, and remove the file.";
    const records: ContainerRecord[] = [];
    for (const name of await readdir(this.records)) {
      const path = join(this.records, name);
      if (name.endsWith('.tmp')) await rm(path, { force: true });
      if (!/^container_.*\.json$/.test(name)) continue;
      const record = await read(path, isSoundRecord, remedy);
      if (record) records.push(record);
    }
    return records;
  }

  writeRecord(record: ContainerRecord): Promise<void> {
    const { containerId } = record;
    return this.queues.run(containerId, () => write(this.pathOf(containerId), record));
  }

  /** Not made durable: a record that comes back is only reported and forgotten once more. */
  removeRecord(containerId: string): Promise<void> {
    return this.queues.run(containerId, () => rm(this.pathOf(containerId), { force: true }));
  }

  private pathOf(containerId: string): string {
    return join(this.records, `${containerId}.json`);
  }
}
