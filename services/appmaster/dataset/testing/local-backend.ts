/** Runs stages in this process, one task at a time, with real files. */
import { createReadStream, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { discardAll } from '../actions/discard';
import {
  type DriverBackend,
  type MapStatus,
  mapStatusOf,
  payloadOf,
  type Places,
  type ProgramModule,
  runProgram,
  type Stage,
  type TaskContext,
  TaskEngine,
} from '../engine';
import { state } from '../plan/calls';

export class LocalBackend implements DriverBackend {
  readonly applicationId = 'application_1_0001';
  readonly root = mkdtempSync(join(tmpdir(), 'heddle-dataset-'));
  readonly shuffleFolder = join(this.root, 'shuffle');
  places: Places = {
    nodeId: 'node-1:8041',
    shippedFolder: join(this.root, 'shipped'),
    shippedNames: [],
    submitFolder: join(this.root, 'work'),
  };
  parallelism = 3;
  budgetBytes = 64 * 1024 * 1024;
  readonly launched: { stage: Stage; partition: number }[] = [];
  readonly mapOutput = new Map<string, MapStatus[]>();
  private engine = new TaskEngine({});
  private readonly hiddenFolders: string[] = [];

  constructor() {
    for (const name of ['shuffle', 'shipped', 'work']) mkdirSync(join(this.root, name));
  }

  /** Runs a program of these exports, and returns what `main` does. */
  async submit<Result>(exports: ProgramModule, main: () => Promise<Result>): Promise<Result> {
    let result!: Result;
    const program = { ...exports, default: async () => (result = await main()) };
    this.engine = new TaskEngine(program);
    this.mapOutput.clear();
    await runProgram(program, [], this).finally(() => {
      state.perform = undefined;
      return discardAll(this.hiddenFolders.splice(0));
    });
    return result;
  }

  removeAtEnd(folder: string) {
    this.hiddenFolders.push(folder);
  }

  async run(
    stage: Stage,
    partitions: readonly number[],
    onResult: (at: number, value: Uint8Array) => void,
  ) {
    for (const parent of stage.parents) {
      if (this.mapOutput.has(parent.key)) continue;
      const statuses: MapStatus[] = [];
      await this.run(parent, [...Array(parent.taskCount).keys()], (partition, value) => {
        statuses[partition] = mapStatusOf(value, 'here');
      });
      this.mapOutput.set(parent.key, statuses);
    }
    // Backwards, since results may come in any order.
    for (const partition of partitions.toReversed()) {
      onResult(partition, await this.launch(stage, partition));
    }
  }

  launch(stage: Stage, partition: number, overrides: Partial<TaskContext> = {}) {
    const { places, shuffleFolder, budgetBytes } = this;
    const parents = stage.parents.map(({ key }) => this.mapOutput.get(key)!);
    const payload = payloadOf(partition, stage.inputOf(partition), parents);
    return this.engine.run(Buffer.concat(stage.description), payload, {
      places,
      shuffleFolder,
      budgetBytes,
      launchId: String(this.launched.push({ stage, partition })),
      signal: new AbortController().signal,
      async *fetch(blocks, aheadBytes) {
        // Small pieces under a small budget, so that frames are cut at odd places.
        const pieceBytes = Math.max(256, Math.floor(aheadBytes / 4));
        for (const { name, offset, length } of blocks) {
          const range = { start: offset, end: offset + length - 1 };
          const highWaterMark = Math.min(pieceBytes, length);
          yield* createReadStream(join(shuffleFolder, name), { ...range, highWaterMark });
        }
      },
      ...overrides,
    });
  }

  remove() {
    rmSync(this.root, { recursive: true, force: true });
  }
}
