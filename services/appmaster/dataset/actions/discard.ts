import { rename, rm } from 'node:fs/promises';

/** The rename comes first: the driver of an earlier attempt may be about to publish from there. */
export async function discard(folder: string): Promise<void> {
  const doomed = `${folder}.removed`;
  await rename(folder, doomed);
  await rm(doomed, { recursive: true, force: true, maxRetries: 3 });
}

/** What cannot be removed is hidden, and no reason to fail a job whose output is whole. */
export async function discardAll(folders: Iterable<string>): Promise<void> {
  for (const folder of folders) await discard(folder).catch(() => undefined);
}
