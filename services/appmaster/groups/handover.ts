/** Passes the files that a group has kept to the groups that need it. */
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { AmRmClient, LocalResource } from '../../../client';
import { SerialQueues } from '../../../lib/async';
import { HeddleError, invariant, quote } from '../../../lib/errors';
import { checkLimit, LIMITS } from '../../../lib/limits';
import { decodeText } from '../../../lib/text-file';
import { log, requireVariable } from '../container';
import { layOut } from '../files/layout';
import { alternativesOf, Patterns } from '../files/patterns';
import { JOB_LIMITS } from '../job/command-job';
import { splitInputLines } from '../job/input-lines';
import { bytesOf, type Download, keptByStage } from '../job/kept';
import { readOwnJob } from '../job/read';
import type { StoredFile } from '../job/stored-file';
import { GROUP_LIMITS, type KeptInputs } from './group-job';
import type { GroupPlan } from './plan';

/** A launch context names each file, and a node fetches each with a call of its own. */
const MOST_FILES_UNPACKED = 100;

/** What is wrong with the files themselves is a BAD_FILE or a TOO_LARGE. */
export class Handover {
  /** One list is in memory at a time. */
  private readonly turns = new SerialQueues();
  /** By group: its files if they are few, and their archive if one was made. */
  private readonly shortLists = new Map<string, readonly StoredFile[]>();
  private readonly archives = new Map<string, LocalResource>();
  private readonly download: Download;

  constructor(
    private readonly rm: AmRmClient,
    private readonly groups: readonly GroupPlan[],
  ) {
    this.download = (url) => rm.files.download(url);
  }

  /** Everything to send to the group's containers. The ends of its needs must be durable. */
  async filesFor({ needs, job, keptInputs }: GroupPlan): Promise<LocalResource[]> {
    const files = [...job.files];
    const dealtOut = keptInputs?.each === 'file' ? keptInputs.group : undefined;
    const givers = needs.filter((need) => need !== dealtOut && this.keepsFiles(need));
    for (const [position, giver] of givers.entries()) {
      const room = JOB_LIMITS.files - files.length - (givers.length - position - 1);
      files.push(...(await this.turns.run('', () => this.resourcesOf(giver, room))));
    }
    return files;
  }

  /** The lines of a LINES_FILE. */
  linesFor(inputs: KeptInputs): Promise<string[]> {
    return this.turns.run('', async () => {
      const { group, each, path } = inputs;
      const kept = await this.listOf(group);
      const files = kept.map((file) => ({ ...file, name: `${group}/${file.name}` }));
      const named = files.filter(({ name }) => name === path);
      const patterns = new Patterns(alternativesOf(path));
      const isPattern = each === 'file' && named.length === 0;
      const matches = isPattern ? files.filter(({ name }) => patterns.matches(name)) : named;
      const [first] = matches;
      if (!first) {
        const example = files[0] ? `${files.length}, such as ${quote(files[0].name)}` : 'none';
        const message = `No file that ${group} kept matches ${quote(path)}. It kept ${example}.`;
        throw new HeddleError('BAD_FILE', message);
      }
      if (each === 'file') return matches.map((file) => JSON.stringify(file));
      checkLimit(`The size in bytes of ${quote(path)}`, first.size, GROUP_LIMITS.keptLinesBytes);
      return splitInputLines(decodeText(await bytesOf(this.download, first.url), path), path);
    });
  }

  private keepsFiles(name: string): boolean {
    return this.groups.some((group) => group.name === name && group.job.task.outputs?.length);
  }

  /** In the order of their names, which every attempt must agree on. */
  private async listOf(name: string): Promise<readonly StoredFile[]> {
    const known = this.shortLists.get(name);
    if (known) return known;
    const wanted = this.groups.findIndex((group) => group.name === name);
    const stages = await keptByStage(readOwnJob(this.rm), this.download, {
      counts: (stage) => stage === wanted,
      mostFiles: GROUP_LIMITS.passedFiles,
    });
    const { entry, tasks = [] } = stages.get(wanted) ?? {};
    invariant(entry?.group !== undefined, 'a group is announced before it runs');
    const options = { byTask: entry.group.byTask, foldsNames: process.platform === 'darwin' };
    const files = layOut(tasks, options).files.sort((a, b) => (a.name < b.name ? -1 : 1));
    if (files.length <= MOST_FILES_UNPACKED) this.shortLists.set(name, files);
    return files;
  }

  private async resourcesOf(group: string, room: number): Promise<LocalResource[]> {
    const made = this.archives.get(group);
    if (made) return [made];
    const files = await this.listOf(group);
    if (files.length > Math.min(room, MOST_FILES_UNPACKED)) return [await this.pack(group, files)];
    return files.map(({ name, url, executable }) => ({
      name: `${group}/${name}`,
      url,
      executable,
    }));
  }

  private async pack(group: string, files: readonly StoredFile[]): Promise<LocalResource> {
    const bytes = files.reduce((sum, { size }) => sum + size, 0);
    checkLimit(`The size in bytes of the files of ${group}`, bytes, LIMITS.uploadBytes);
    log(`Packing the ${files.length} files of ${group}.`);
    // The tar library would slow the start of every driver.
    const { packFiles } = await import('../files/pack');
    const path = join(requireVariable('HEDDLE_WORK_DIR'), 'kept.tar');
    try {
      await packFiles(path, files, this.download);
      const archive = await this.rm.files.upload(path, { name: group, unpack: true });
      this.archives.set(group, archive);
      return archive;
    } finally {
      await rm(path, { force: true });
    }
  }
}
