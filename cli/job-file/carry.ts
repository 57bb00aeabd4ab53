/** `--rerun-failed` for a job file: what an earlier application finished is carried into the new one. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { HeddleClient } from '../../client';
import { forEachAtOnce } from '../../lib/async';
import { HeddleError } from '../../lib/errors';
import { placeFile } from '../../services/appmaster/files/place-file';
import { readJob, type StageEntry, type StoredFile } from '../../services/appmaster/job';
import type { Carried } from '../../services/appmaster/job/journal-format';
import {
  type CarriedWork,
  type Download,
  keptByStage,
  readCarried,
} from '../../services/appmaster/job/kept';
import { Selection } from '../../services/appmaster/job/selection';
import { clearProgress, showProgress } from '../output';
import type { UnsentGroup } from './plan';

const COPIES_AT_ONCE = 8;

/** How one group of the earlier application stands. */
interface Earlier {
  readonly entry: StageEntry;
  /** The tasks that have not succeeded. */
  readonly left: Selection;
  isWhole: boolean;
}

/** The earlier application may itself have been a rerun. */
async function announced(entry: StageEntry, download: Download): Promise<Earlier> {
  const carried = entry.group?.carried;
  if (!carried) return { entry, left: Selection.all(entry.taskCount), isWhole: false };
  const { left } = await readCarried(download, carried.url);
  return { entry, left: new Selection(Buffer.from(left, 'base64')), isWhole: carried.isWhole };
}

async function readGroups(client: HeddleClient, id: string): Promise<Earlier[]> {
  const download: Download = (url) => client.files.download(url, { applicationId: id });
  const stages = new Map<number, Earlier>();
  for await (const entry of readJob(client, id)) {
    if (entry.kind === 'stage') stages.set(entry.stage, await announced(entry, download));
    else if (entry.kind === 'task' && entry.exitStatus === 0) {
      stages.get(entry.stage)?.left.delete(entry.position);
    } else if (entry.kind === 'stage-end' && entry.outcome === 'succeeded') {
      const group = stages.get(entry.stage);
      if (group) group.isWhole = true;
    }
  }
  return [...stages.values()];
}

function succeededIn({ entry, left, isWhole }: Earlier): number {
  return entry.taskCount - (isWhole ? 0 : left.count);
}

function refusal(what: string): HeddleError {
  const advice = '--rerun-failed needs the same groups and inputs: leave it out to run everything.';
  return new HeddleError('BAD_FILE', `${what}. ${advice}`);
}

/** By name. What a group did counts only if nothing that it needs runs again. */
function usableOf(
  id: string,
  groups: readonly UnsentGroup[],
  earlier: readonly Earlier[],
): Map<string, Earlier> {
  const byName = new Map(earlier.map((each) => [each.entry.name, each]));
  if (byName.size > 0 && !groups.some(({ name }) => byName.has(name))) {
    throw refusal(`${id} had none of this file's groups, but ${[...byName.keys()].join(', ')}`);
  }
  const usable = new Map<string, Earlier>();
  for (let size = -1; size < usable.size;) {
    size = usable.size;
    for (const { name, needs, tasksKey } of groups) {
      const before = byName.get(name);
      if (!before || succeededIn(before) === 0) continue;
      if (!needs.every((need) => usable.get(need)?.isWhole)) continue;
      if (before.entry.group?.tasksKey !== tasksKey) {
        throw refusal(`${id} had other tasks in the group ${name}`);
      }
      usable.set(name, before);
    }
  }
  return usable;
}

/** An application can read its own uploads and its user's, but not another application's. */
async function copyToUser(
  client: HeddleClient,
  files: readonly StoredFile[],
  from: Download,
  signal: AbortSignal,
): Promise<void> {
  const distinct = [...new Map(files.map((file) => [file.url, file])).values()];
  const folder = await mkdtemp(join(tmpdir(), 'heddle-carry-'));
  try {
    await forEachAtOnce(distinct, COPIES_AT_ONCE, async (stored, position) => {
      showProgress(`Carrying over kept file ${position + 1} of ${distinct.length}`);
      if (await client.files.has(stored.url, { signal })) return;
      const file = { ...stored, name: String(position) };
      await placeFile({ folder, file, download: () => from(file.url), overwrite: true });
      await client.files.upload(join(folder, file.name), { signal });
      await rm(join(folder, file.name));
    });
  } finally {
    clearProgress();
    await rm(folder, { recursive: true, force: true });
  }
}

export class Carrier {
  private constructor(
    private readonly id: string,
    private readonly usable: ReadonlyMap<string, Earlier>,
    /** The names of those that have something to run. */
    readonly groupsLeft: readonly string[],
  ) {}

  static async read(
    client: HeddleClient,
    id: string,
    groups: readonly UnsentGroup[],
  ): Promise<Carrier> {
    const usable = usableOf(id, groups, await readGroups(client, id));
    const left = groups.map(({ name }) => name).filter((name) => !usable.get(name)?.isWhole);
    return new Carrier(id, usable, left);
  }

  /** Uploads what the new application needs to know, and the files that were kept. By name. */
  async carry(client: HeddleClient, signal: AbortSignal): Promise<Map<string, Carried>> {
    const { id, usable } = this;
    const download: Download = (url) => client.files.download(url, { applicationId: id, signal });
    const stages = new Set([...usable.values()].map(({ entry }) => entry.stage));
    const kept = await keptByStage(readJob(client, id, { signal }), download, {
      counts: (stage, entry) => stages.has(stage) && !(entry.kind === 'task' && entry.exitStatus),
    });
    const files = [...kept.values()].flatMap(({ tasks }) => tasks.flatMap((task) => task.files));
    await copyToUser(client, files, download, signal);
    const carried = new Map<string, Carried>();
    for (const [name, before] of usable) {
      const { entry, isWhole } = before;
      const left = isWhole ? '' : Buffer.from(before.left.bytes).toString('base64');
      const work: CarriedWork = { version: 1, left, kept: kept.get(entry.stage)?.tasks ?? [] };
      const url = await client.files.uploadBytes(JSON.stringify(work), { signal });
      carried.set(name, {
        taskCount: entry.taskCount,
        succeeded: succeededIn(before),
        isWhole,
        url,
      });
    }
    return carried;
  }
}
