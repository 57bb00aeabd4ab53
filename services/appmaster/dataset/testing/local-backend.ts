/** Runs stages in this process, one task at a time, with real files. */
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  type DriverBackend,
  type MapStatus,
  mapStatusOf,
  type Places,
  type ProgramModule,
  runProgram,
  type Stage,
  type TaskContext,
  TaskEngine,
} from '../engine';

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

  constructor() {
    for (const name of ['shuffle', 'shipped', 'work']) mkdirSync(join(this.root, name));
  }

  /** Runs a program of these exports, and returns what `main` does. */
  async submit<Result>(exports: ProgramModule, main: () => Promise<Result>): Promise<Result> {
    let result!: Result;
    const program = { ...exports, default: async () => (result = await main()) };
    this.engine = new TaskEngine(program);
    this.mapOutput.clear();
    await runProgram(program, [], this);
    return result;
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
    const payload = stage.payloadOf(partition, ({ key }) => this.mapOutput.get(key)!);
    return this.engine.run(stage.description, payload, {
      places,
      shuffleFolder,
      budgetBytes,
      launchId: String(this.launched.push({ stage, partition })),
      signal: new AbortController().signal,
      async *fetch(_location, name, position, length) {
        const file = await open(join(shuffleFolder, name));
        try {
          const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(length), position });
          yield buffer.subarray(0, bytesRead);
        } finally {
          await file.close();
        }
      },
      ...overrides,
    });
  }

  remove() {
    rmSync(this.root, { recursive: true, force: true });
  }
}
