/** Lists an application's kept files, and writes them into a folder. */
import { mkdir } from 'node:fs/promises';
import type { HeddleClient } from '../../client';
import { forEachAtOnce } from '../../lib/async';
import { hasReason, quote } from '../../lib/errors';
import { describeSystemError } from '../../lib/text-file';
import { type Layout, layOut, type LayoutOptions } from '../../services/appmaster/files/layout';
import { placeFile } from '../../services/appmaster/files/place-file';
import { readJob, type StoredFile } from '../../services/appmaster/job';
import { keptByStage } from '../../services/appmaster/job/kept';
import { clearProgress, showProgress } from '../output';

const DOWNLOADS_AT_ONCE = 16;

export interface Source {
  readonly client: HeddleClient;
  readonly id: string;
  readonly signal?: AbortSignal | undefined;
}

/** A job file's groups each have a folder. */
export async function listKeptFiles(
  { client, id, signal }: Source,
  { byTask, foldsNames }: LayoutOptions,
): Promise<Layout> {
  const stages = await keptByStage(readJob(client, id, { signal }), (url) =>
    client.files.download(url, { applicationId: id, signal }),
  );
  let apart = 0;
  const files = [...stages.values()].flatMap(({ entry, tasks }) => {
    const isByTask = byTask || (entry?.group?.byTask ?? false);
    const layout = layOut(tasks, { byTask: isByTask, foldsNames });
    if (!isByTask) apart += layout.apart;
    const folder = entry?.group ? `${entry.name}/` : '';
    return layout.files.map((file) => ({ ...file, name: folder + file.name }));
  });
  return { files, apart };
}

export interface Unwritten {
  readonly file: StoredFile;
  /** A sentence. */
  readonly why: string;
  /** Whether overwriting would have written it. */
  readonly isTaken: boolean;
}

export interface Downloaded {
  written: number;
  identical: number;
  readonly unwritten: Unwritten[];
}

/** A file that cannot be written does not stop the others. */
export async function download(
  { client, id, signal }: Source,
  files: readonly StoredFile[],
  folder: string,
  overwrite: boolean,
): Promise<Downloaded> {
  const result: Downloaded = { written: 0, identical: 0, unwritten: [] };
  try {
    await mkdir(folder, { recursive: true });
  } catch (error) {
    const why = `Cannot make the folder ${quote(folder)}: ${describeSystemError(error)}.`;
    return { ...result, unwritten: files.map((file) => ({ file, why, isTaken: false })) };
  }
  let done = 0;
  await forEachAtOnce(files, DOWNLOADS_AT_ONCE, async (file) => {
    const content = (): AsyncIterable<Uint8Array> =>
      client.files.download(file.url, { applicationId: id, signal });
    try {
      const placed = await placeFile({ folder, file, download: content, overwrite });
      const why = `${quote(file.name)} exists already, and differs.`;
      if (placed === 'taken') result.unwritten.push({ file, why, isTaken: true });
      else result[placed]++;
    } catch (error) {
      if (!hasReason(error, 'BAD_FILE')) throw error;
      result.unwritten.push({ file, why: error.message, isTaken: false });
    }
    showProgress(`Fetched ${++done} of ${files.length} files`);
  }).finally(clearProgress);
  return result;
}
