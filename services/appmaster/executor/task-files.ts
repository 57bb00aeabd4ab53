/** One try's own files: the input that it is given, and the outputs that it keeps. */
import { lstatSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import type { FileStore } from '../../../client';
import { findLeftFile, findOutputs, storeOutputs, type TaskFolder } from '../files/keep';
import { Patterns } from '../files/patterns';
import { placeFile } from '../files/place-file';
import type { TaskOutput } from '../job/journal-format';
import type { CommandPlan } from '../job/plan';
import type { StoredFile } from '../job/stored-file';
import type { Task } from '../tasks';
import { fingerprintOf, type ScratchFolder } from './scratch-folder';

export class TaskFiles {
  private inputFingerprint: string | undefined;
  private keptNames: string[] = [];
  private readonly folder: TaskFolder;

  constructor(
    private readonly task: Task,
    private readonly plan: CommandPlan,
    private readonly scratch: ScratchFolder,
    private readonly connect: () => FileStore,
  ) {
    this.folder = {
      path: scratch.path,
      isAsSent: (name, stats) =>
        name === task.file?.name
          ? fingerprintOf(stats) === this.inputFingerprint
          : scratch.isAsShipped(name, stats),
    };
  }

  /** What the program is told its input is. A file's name must not read as an option. */
  get argument(): string {
    const { input, file } = this.task;
    if (!file) return input;
    if (this.plan.workingDirectory !== undefined) return join(this.scratch.path, input);
    return input.startsWith('-') ? `./${input}` : input;
  }

  async fetchInput(file: StoredFile): Promise<void> {
    const download = (): AsyncIterable<Uint8Array> => this.connect().download(file.url);
    await placeFile({ folder: this.scratch.path, file, download, overwrite: true });
    const path = join(this.scratch.path, file.name);
    // With its time in the past, even a write within this clock tick will show.
    const past = new Date(Date.now() - 10_000);
    utimesSync(path, past, past);
    this.inputFingerprint = fingerprintOf(lstatSync(path));
  }

  async keepOutputs(): Promise<TaskOutput | undefined> {
    const { outputs = [] } = this.plan;
    if (outputs.length === 0) return undefined;
    this.keptNames = findOutputs(this.folder, new Patterns(outputs, this.task.input));
    return storeOutputs(this.folder, this.keptNames, this.connect);
  }

  /** After `keepOutputs`. */
  async findLeftFile(): Promise<string | undefined> {
    return findLeftFile(this.folder, await this.scratch.additions(), this.keptNames);
  }
}
