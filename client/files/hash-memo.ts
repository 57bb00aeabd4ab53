/** Remembers the hashes of large files, so that an unchanged one is not read again. */
import { createHash } from 'node:crypto';
import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileVersion, hasSettled } from '../../lib/file-version';

/** Hashing a smaller file takes no time that a person would notice. */
const LEAST_BYTES = 32 * 2 ** 20;
/** A file's slot is named by this many hex digits, which bounds the folder. */
const SLOT_DIGITS = 3;
const FORMAT = 1;

async function versionOf(path: string): Promise<string | undefined> {
  const atMs = Date.now();
  const stats = await stat(path, { bigint: true }).catch(() => undefined);
  if (!stats || stats.size < LEAST_BYTES || !hasSettled(stats, atMs)) return undefined;
  return fileVersion(stats);
}

/** It is only a saving, so a slot that cannot be read or written is no failure. */
export class HashMemo {
  private constructor(
    private readonly path: string,
    private readonly version: string,
    private readonly slot: string,
  ) {}

  /** Call before the file is read. Undefined if it is small, or has only just been written. */
  static async of(given: string, folder?: string): Promise<HashMemo | undefined> {
    const path = resolve(given);
    const version = await versionOf(path);
    if (version === undefined) return undefined;
    const name = createHash('sha256').update(path).digest('hex').slice(0, SLOT_DIGITS);
    try {
      return new HashMemo(
        path,
        version,
        join(folder ?? join(homedir(), '.heddle', 'hashes'), name),
      );
    } catch {
      // A user id with no home.
      return undefined;
    }
  }

  async recall(): Promise<string | undefined> {
    const text = await readFile(this.slot, 'utf8').catch(() => '');
    const url = /heddle:sha256:[0-9a-f]{64}/.exec(text)?.[0];
    return url !== undefined && text === this.recordOf(url) ? url : undefined;
  }

  async remember(url: string): Promise<void> {
    if ((await versionOf(this.path)) !== this.version) return;
    await mkdir(dirname(this.slot), { recursive: true, mode: 0o700 })
      .then(() => writeFile(this.slot, this.recordOf(url), { mode: 0o600 }))
      .catch(() => undefined);
  }

  private recordOf(url: string): string {
    return JSON.stringify({ format: FORMAT, url, version: this.version, path: this.path });
  }
}
