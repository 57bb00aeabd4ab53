/**
 * The cache's folder. Each copy is a file or folder with a random name, and beside it a record,
 * written last, by which the next run of the NodeManager takes it over.
 */
import { randomUUID } from 'node:crypto';
import { readdir, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Background } from '../background';
import { removeTree } from '../folders';
import { fingerprintOf, listTree, makeReadOnly } from './tree';

/** What each file and folder is taken to cost beyond its content, so that empty ones count. */
const OVERHEAD_BYTES = 4096;
const RECORD_SUFFIX = '.json';
const FORMAT = 1;

export interface Copy {
  readonly key: string;
  readonly path: string;
  readonly bytes: number;
  readonly fingerprint: string;
  /** What its source called this content. */
  readonly version?: string | undefined;
}

interface CopyRecord extends Omit<Copy, 'path'> {
  readonly format: number;
  readonly bootId: string;
}

export class Copies {
  /** Copies are not flushed to disk, so only those of this boot are known to be whole. */
  private readonly bootId = readFile('/proc/sys/kernel/random/boot_id', 'latin1').catch(() =>
    randomUUID(),
  );

  constructor(
    private readonly folder: string,
    private readonly background: Background,
  ) {}

  /** Returns an earlier run's copies, least recently used first, and removes all else. */
  async recover(): Promise<Copy[]> {
    const unclaimed = new Set((await readdir(this.folder)).map((name) => join(this.folder, name)));
    const found = new Map<string, { copy: Copy; usedMs: number }>();
    for (const record of [...unclaimed].filter((path) => path.endsWith(RECORD_SUFFIX))) {
      const path = record.slice(0, -RECORD_SUFFIX.length);
      const stored = await readFile(record, 'utf8')
        .then((text) => JSON.parse(text) as CopyRecord)
        .catch(() => undefined);
      if (stored?.format !== FORMAT || stored.bootId !== (await this.bootId)) continue;
      if (!unclaimed.has(path) || found.has(stored.key)) continue;
      found.set(stored.key, { copy: { ...stored, path }, usedMs: (await stat(record)).mtimeMs });
      unclaimed.delete(record);
      unclaimed.delete(path);
    }
    for (const path of unclaimed) this.remove(path);
    return [...found.values()].sort((a, b) => a.usedMs - b.usedMs).map(({ copy }) => copy);
  }

  newPath(): string {
    return join(this.folder, randomUUID());
  }

  /** Makes what lies at `path` read-only. Unless it is to last, the next run removes it. */
  async seal(facts: Pick<Copy, 'key' | 'path' | 'version'>, isLasting: boolean): Promise<Copy> {
    const { path, ...named } = facts;
    await makeReadOnly(path, await listTree(path));
    const listing = await listTree(path);
    const bytes = listing.reduce((sum, { stats }) => sum + stats.size + OVERHEAD_BYTES, 0);
    const copy = { ...named, bytes, fingerprint: fingerprintOf(listing) };
    if (isLasting) {
      const record: CopyRecord = { format: FORMAT, bootId: await this.bootId, ...copy };
      await writeFile(path + RECORD_SUFFIX, JSON.stringify(record), { mode: 0o600 });
    }
    return { ...copy, path };
  }

  /** Keeps the order of use for the next run. A copy may have no record, or have just gone. */
  markUsed({ path }: Copy): void {
    const now = new Date();
    const marked = utimes(path + RECORD_SUFFIX, now, now).catch(() => undefined);
    this.background.add('mark a cached file as used', marked);
  }

  remove(path: string): void {
    const removed = rm(path + RECORD_SUFFIX, { force: true }).then(() => removeTree(path));
    this.background.add('remove a cached file', removed);
  }
}
