/** Applications' payloads across a restart: one file for each, private to the NodeManager. */
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readStoredFile, writeStoredFile } from '../stored-file';

export interface StoredPayloads {
  readonly user: string;
  /** By service. */
  readonly payloads: ReadonlyMap<string, Uint8Array>;
}

interface StoredFile {
  readonly user: string;
  readonly payloads: Readonly<Record<string, string>>;
}

function isSound({ user, payloads }: Partial<StoredFile>): boolean {
  if (!payloads) return false;
  return [user, ...Object.values(payloads)].every((field) => typeof field === 'string');
}

async function read(path: string): Promise<StoredPayloads | undefined> {
  const remedy = "Remove it; that application then loses this node's auxiliary services.";
  const file = await readStoredFile(path, isSound, remedy);
  if (!file) return undefined;
  const decoded = Object.entries(file.payloads).map(
    ([name, base64]) => [name, Buffer.from(base64, 'base64')] as const,
  );
  return { user: file.user, payloads: new Map(decoded) };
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
      if (applicationId === undefined) {
        await rm(path, { force: true, recursive: true });
        continue;
      }
      const stored = await read(path);
      if (stored) found.set(applicationId, stored);
    }
    return found;
  }

  async write(applicationId: string, { user, payloads }: StoredPayloads): Promise<void> {
    const encoded = [...payloads].map(
      ([name, bytes]) => [name, Buffer.from(bytes).toString('base64')] as const,
    );
    const file: StoredFile = { user, payloads: Object.fromEntries(encoded) };
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeStoredFile(this.pathOf(applicationId), file);
  }

  remove(applicationId: string): Promise<void> {
    return rm(this.pathOf(applicationId), { force: true });
  }

  private pathOf(applicationId: string): string {
    return join(this.folder, `${applicationId}.json`);
  }
}
