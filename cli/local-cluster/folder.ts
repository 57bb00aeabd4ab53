/** The folder of a local cluster. */
import { mkdir, readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { SerialQueues } from '../../lib/async';
import { parseClientFile } from '../../lib/credentials';
import { writeFileDurably } from '../../lib/durable-file';
import { errorCode, HeddleError } from '../../lib/errors';
import { type FolderLock, lockFolder } from '../../lib/folder-lock';
import { describeSystemError } from '../../lib/text-file';
import type { ResourceManagerPorts } from '../../services/resourcemanager/settings';

const FORMAT_VERSION = 1;

export interface ProcessEntry {
  readonly role: string;
  readonly name: string;
  readonly pid: number;
  readonly nodeId: string | undefined;
}

async function tokenIn(path: string): Promise<string | undefined> {
  try {
    return parseClientFile(await readFile(path, 'utf8'), path).token;
  } catch {
    return undefined;
  }
}

export class ClusterFolder {
  readonly clientFile: string;
  private readonly adminFile: string;
  private readonly writes = new SerialQueues();
  private earlierAdminToken: string | undefined;

  private constructor(
    readonly path: string,
    private readonly lock: FolderLock,
  ) {
    this.clientFile = join(path, 'client.json');
    this.adminFile = join(this.dataDir('resourcemanager'), 'admin.json');
  }

  static async open(path: string): Promise<ClusterFolder> {
    const folder = new ClusterFolder(path, await lockFolder(path, '`heddle local`'));
    folder.earlierAdminToken = await tokenIn(folder.adminFile);
    // If this fails, so does the first daemon, with the cause.
    await mkdir(join(path, 'logs'), { recursive: true }).catch(() => undefined);
    return folder;
  }

  dataDir(daemon: string): string {
    return join(this.path, 'daemons', daemon);
  }

  logFile(daemon: string): string {
    return join(this.path, 'logs', `${daemon}.log`);
  }

  /** Free ports do as well as remembered ones, so a file that cannot be read is no failure. */
  async rememberedPorts(): Promise<Partial<Record<keyof ResourceManagerPorts, unknown>>> {
    try {
      const text = await readFile(join(this.path, 'ports.json'), 'utf8');
      const { formatVersion, ports } = JSON.parse(text) as { formatVersion: number; ports: object };
      return formatVersion === FORMAT_VERSION ? { ...ports } : {};
    } catch {
      return {};
    }
  }

  rememberPorts(ports: ResourceManagerPorts): Promise<void> {
    return this.write('ports.json', JSON.stringify({ formatVersion: FORMAT_VERSION, ports }));
  }

  listProcesses(entries: readonly ProcessEntry[]): Promise<void> {
    return this.write('processes.json', `${JSON.stringify(entries, null, 2)}\n`);
  }

  /**
   * Makes the admin's client file the folder's. One that was there for another cluster or user may
   * be the only copy of a credential, so it is kept, and its new path is returned.
   */
  async publishClientFile(): Promise<string | undefined> {
    const present = await tokenIn(this.clientFile);
    const ours = [this.earlierAdminToken, await tokenIn(this.adminFile)];
    let keptAs: string | undefined;
    if (present === undefined || !ours.includes(present)) {
      keptAs = join(this.path, `client-${new Date().toISOString().replace(/\D/g, '')}.json`);
      await rename(this.clientFile, keptAs).catch((error: unknown) => {
        if (errorCode(error) !== 'ENOENT') throw error;
        keptAs = undefined;
      });
    }
    await this.write('client.json', await readFile(this.adminFile, 'utf8'));
    return keptAs;
  }

  close(): Promise<void> {
    return this.lock.release();
  }

  private write(name: string, text: string): Promise<void> {
    const path = join(this.path, name);
    return this.writes
      .run(name, () => writeFileDurably(path, text))
      .catch((error: unknown) => {
        const message = `Cannot write ${path}: ${describeSystemError(error)}.`;
        throw new HeddleError('CANNOT_START', message, { cause: error });
      });
  }
}
