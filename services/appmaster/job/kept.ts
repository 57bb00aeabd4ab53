/** Which files each stage of a job has kept, as its journal has it. Drivers and clients both ask. */
import { HeddleError } from '../../../lib/errors';
import type { TaskFiles } from '../files/layout';
import type { JournalEntry, StageEntry, TaskOutput } from './journal-format';
import { decodeFileList } from './stored-file';

/** An upload's bytes. */
export type Download = (url: string) => AsyncIterable<Uint8Array>;

/** What a `Carried` points to, as JSON. This is a stored format. */
export interface CarriedWork {
  readonly version: 1;
  /** The `Selection` of the tasks that are still to run, in Base64. */
  readonly left: string;
  readonly kept: readonly TaskFiles[];
}

export interface StageFiles {
  /** A gang that is a whole job has none. */
  readonly entry: StageEntry | undefined;
  readonly tasks: readonly TaskFiles[];
}

export interface KeptChoice {
  /** Default: every entry. */
  readonly counts?: (stage: number, entry: JournalEntry) => boolean;
  /** More files than this are a TOO_LARGE. Default: no limit. */
  readonly mostFiles?: number;
}

export async function bytesOf(download: Download, url: string): Promise<Buffer> {
  const pieces: Uint8Array[] = [];
  for await (const piece of download(url)) pieces.push(piece);
  return Buffer.concat(pieces);
}

export async function readCarried(download: Download, url: string): Promise<CarriedWork> {
  const work = JSON.parse((await bytesOf(download, url)).toString()) as { version: unknown };
  if (work.version === 1) return work as CarriedWork;
  throw new HeddleError('BAD_FILE', 'A later release ran this job. Upgrade Heddle to read it.');
}

class StageRecord {
  entry: StageEntry | undefined;
  fileCount = 0;
  readonly tasks: TaskFiles[] = [];

  add(kept: TaskFiles, mostFiles: number): void {
    this.tasks.push(kept);
    this.fileCount += kept.files.length;
    if (this.fileCount <= mostFiles) return;
    throw new HeddleError(
      'TOO_LARGE',
      `${this.entry?.name ?? 'The job'} has kept more than ${mostFiles} files, the most that a ` +
        'group can pass on. Keep fewer, as by packing them into archives.',
    );
  }
}

/** Those of the tasks that are committed or carried, or of the members of a gang's latest start. */
export async function keptByStage(
  entries: AsyncIterable<JournalEntry>,
  download: Download,
  { counts = () => true, mostFiles = Infinity }: KeptChoice = {},
): Promise<Map<number, StageFiles>> {
  const stages = new Map<number, StageRecord>();
  const listIn = async (kept: TaskOutput): Promise<TaskFiles['files']> =>
    decodeFileList(
      kept.kind === 'file' ? await bytesOf(download, kept.url) : Buffer.from(kept.bytes),
    );
  for await (const entry of entries) {
    const stage = ('stage' in entry ? entry.stage : undefined) ?? 0;
    if (!counts(stage, entry)) continue;
    const record = stages.get(stage) ?? new StageRecord();
    stages.set(stage, record);
    if (entry.kind === 'stage') record.entry = entry;
    else if (entry.kind === 'gang-start') record.fileCount = record.tasks.length = 0;
    else if (entry.kind === 'gang-files' && entry.kept) {
      const task = String(entry.rank);
      // A keeper whose call was cut off may have made it twice.
      if (record.tasks.some((other) => other.task === task)) continue;
      record.add({ task, files: await listIn(entry.kept) }, mostFiles);
    } else if (entry.kind === 'task' && entry.kept) {
      const task = record.entry?.inputKind === 'file' ? entry.input : String(entry.index);
      record.add({ task, files: await listIn(entry.kept) }, mostFiles);
    }
  }
  for (const record of stages.values()) {
    const url = record.entry?.group?.carried?.url;
    if (url === undefined) continue;
    for (const kept of (await readCarried(download, url)).kept) record.add(kept, mostFiles);
  }
  return stages;
}
