/** Folders that last as long as the test file, and the commands that may still be using them. */
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

let root: string | undefined;
const endings = new Set<() => Promise<unknown>>();

// Hooks at a file's top level run in the order of their definition, which puts this one first, so
// it ends whatever is still running before it removes anything.
afterAll(async () => {
  await Promise.all([...endings].map((end) => end()));
  if (root) rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  root = undefined;
});

/** Has `end` called after the file's last test. Returns a function that takes this back. */
export function beforeCleanUp(end: () => Promise<unknown>): () => void {
  endings.add(end);
  return () => void endings.delete(end);
}

/** A new, empty folder. */
export function scratchFolder(): string {
  root ??= realpathSync(mkdtempSync(join(tmpdir(), 'heddle-test-')));
  return mkdtempSync(join(root, 'f'));
}

/** Writes a file in a new folder, and returns its path. */
export function scratchFile(name: string, content: string | Uint8Array, mode = 0o644): string {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content, { mode });
  return path;
}
