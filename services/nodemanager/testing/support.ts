import { createHash } from 'node:crypto';
import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sleep } from '../../../lib/async';
import { urlOfDigest } from '../../../lib/file-url';
import { removeTree } from '../folders';

/** Returns a maker of folders that are removed after the file's last test. */
export function useScratch(): () => string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'heddle-nm-')));
  afterAll(() => removeTree(root));
  return () => mkdtempSync(join(root, 'f'));
}

export async function until<Value>(
  condition: () => Value | false | undefined | Promise<Value | false | undefined>,
): Promise<Value> {
  for (const giveUpAtMs = Date.now() + 60_000; Date.now() < giveUpAtMs;) {
    const value = await condition();
    if (value) return value;
    await sleep(3);
  }
  throw new Error(`Gave up waiting for ${condition.toString()}`);
}

export function urlOf(content: string | Uint8Array): string {
  return urlOfDigest(createHash('sha256').update(content).digest('hex'));
}
