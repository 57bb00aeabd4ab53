/** Applications' payloads across a restart: one file for each, private to the NodeManager. */
import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { writeFileDurably } from '../../../lib/durable-file';
import { HeddleError } from '../../../lib/errors';

const FORMAT_VERSION = 1;

export interface StoredPayloads {
  readonly user: string;
  /** By service. */
  readonly payloads: ReadonlyMap<string, Uint8Array>;
}

interface StoredFile {
  readonly formatVersion: number;
  readonly user: string;
  readonly payloads: Readonly<Record<string, string>>;
}

function parse(text: string, path: string): StoredPayloads {
  try {
    const { formatVersion, user, payloads } = JSON.parse(text) as StoredFile;
    const decoded = Object.entries(payloads).map(
      ([name, base64]) => [name, Buffer.from(base64, 'base64')] as const,
    );
    if (formatVersion === FORMAT_VERSION) return { user, payloads: new Map(decoded) };
  } catch {
    // The parser's own message could quote a secret.
  }
  throw new HeddleError(
    'CANNOT_START',
    `${path} is damaged, or from a later release of Heddle. If you remove it, that application loses this node's auxiliary services.`,
  );
}

export class PayloadStore {
  constructor(private readonly folder: string) {}

  /** Reads the payloads of these applications, and removes everything else. */
  async recover(applicationIds: readonly string[]): Promise<Map<string, StoredPayloads>> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const wanted = new Map(applicationIds.map((id) => [this.pathOf(id), id]));
    const found = new Map<string, StoredPayloads>();
    for (const name of await readdir(this.folder)) {
      const path = join(this.folder, name);
      const applicationId = wanted.get(path);
      if (applicationId === undefined) await rm(path, { force: true, recursive: true });
      else found.set(applicationId, parse(await readFile(path, 'utf8'), path));
    }
    return found;
  }

  async write(applicationId: string, { user, payloads }: StoredPayloads): Promise<void> {
    const encoded = [...payloads].map(
      ([name, bytes]) => [name, Buffer.from(bytes).toString('base64')] as const,
    );
    const file: StoredFile = {
      formatVersion: FORMAT_VERSION,
      user,
      payloads: Object.fromEntries(encoded),
    };
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFileDurably(this.pathOf(applicationId), JSON.stringify(file));
  }

  remove(applicationId: string): Promise<void> {
    return rm(this.pathOf(applicationId), { force: true });
  }

  private pathOf(applicationId: string): string {
    return join(this.folder, `${applicationId}.json`);
  }
}
