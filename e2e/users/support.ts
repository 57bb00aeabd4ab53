import { chmodSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { scratchFolder } from '../support';

if (process.platform !== 'linux' || process.geteuid?.() !== 0) {
  throw new Error('These tests start processes as other users, so they need root on Linux.');
}

/** A scratch folder of root's that other users can reach. */
export function openFolder(): string {
  const folder = scratchFolder();
  for (const path of [folder, dirname(folder)]) if (path !== tmpdir()) chmodSync(path, 0o755);
  return folder;
}
