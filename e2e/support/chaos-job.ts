/**
 * A job that writes down its own runs, for tests that break the cluster under it. Its tasks hold
 * until the test lets them end, so a fault provably lands mid-job.
 */
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { HeddleClient } from '../../client';
import { brokenPromises, type Expectations, parseRuns, type Run } from './chaos-checker';
import type { Exec } from './checksum-job';
import type { CommandResult } from './command';
import { scratchFolder } from './scratch';
import { waitFor } from './wait';

export type { Run };
export type ChaosKind = 'array' | 'command' | 'gang' | 'dataset';

export interface ChaosOptions {
  /** Tasks, members, or partitions of the two stages together. A command has one. */
  readonly tasks?: number;
  /** A command's own. Any but 0 leaves it without a second attempt, so its node must not be lost. */
  readonly exitCode?: number;
  /** One for each machine that runs tasks, unless that is this one. `(line) => stack.exec(node, line)`. */
  readonly machines?: readonly Exec[];
  /** A job that is prepared first. They share a ledger, so a node's use by both is checked. */
  readonly beside?: ChaosJob;
  /** More flags for `heddle run` or `heddle submit`. */
  readonly flags?: readonly string[];
}

const DEFAULT_TASKS = { array: 24, command: 1, gang: 3, dataset: 8 };

/** Its arguments are the ledger's folder, its task's number and its exit code. */
const TASK = `ledger=$1 task=\${2:-$((RANK + 1))} run=$CONTAINER_ID/$$
note() { echo "$1 $task $run $NM_HOST:$NM_PORT \${MASTER_PORT:-0} \${ledger##*/}" >>"$ledger/runs" || exit 99; }
note start
until [ -e "$ledger/open-$task" ]; do sleep 0.2; note alive; done
note end
echo "$task $run"
exit $3`;

const datasetProgram = (ledger: string, maps: number, reduces: number) => `
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { define, parallelize } from 'heddle/dataset';

const noted = (first) => async function* (records, partition) {
  const task = [${JSON.stringify(TASK)}, 'sh', ${JSON.stringify(ledger)}, first + partition, 0];
  await promisify(execFile)('sh', ['-c', ...task.map(String)]);
  yield* records;
};

export const sums = define(() =>
  parallelize(Array.from({ length: 1000 }, (_, n) => n), { partitions: ${maps} })
    .mapPartitions(noted(1))
    .map((n) => [n % 10, n])
    .reduceByKey((a, b) => a + b, { partitions: ${reduces} })
    .mapPartitions(noted(${maps + 1})),
);

export default async () => {
  console.log((await sums().collect()).sort().join(' '));
};
`;

const DATASET_OUTPUT = `${Array.from({ length: 10 }, (_, key) => [key, 49_500 + 100 * key]).join(' ')}\n`;

const execHere: Exec = ([program, ...args]) =>
  execFileSync(program!, args, { maxBuffer: Infinity }).toString();

export class ChaosJob {
  readonly name = `chaos-${randomUUID()}`;
  readonly tasks: number;
  private readonly ledger: string;
  private readonly writtenOff = new Set<string>();

  constructor(
    readonly kind: ChaosKind,
    private readonly options: ChaosOptions = {},
  ) {
    this.tasks = options.tasks ?? DEFAULT_TASKS[kind];
    this.ledger = join(options.machines ? '/tmp' : scratchFolder(), this.name);
  }

  /** Makes the ledgers, and returns the arguments for `heddle`. Each task takes one vcore. */
  async prepare(): Promise<string[]> {
    await this.everywhere('mkdir -m 777 "$1" && : >"$1/runs" && chmod 666 "$1/runs"');
    const { exitCode = 0, flags = [], beside } = this.options;
    if (beside) await this.everywhere('ln -sf "$2/runs" "$1/runs"', beside.ledger);
    const common = ['--name', this.name, '--memory', '256m', '--grace', '1s', ...flags];
    const task = (number: string) => [
      '--',
      'sh',
      '-c',
      TASK,
      'sh',
      this.ledger,
      number,
      `${exitCode}`,
    ];
    switch (this.kind) {
      case 'array':
        return ['run', ...common, '--array', `1-${this.tasks}`, ...task('{}')];
      case 'command':
        return ['run', ...common, '--retries', exitCode === 0 ? '1' : '0', ...task('1')];
      case 'gang':
        return ['run', ...common, '--replicas', `${this.tasks}`, ...task('')];
      case 'dataset': {
        const path = join(scratchFolder(), 'chaos.mjs');
        const maps = Math.ceil(this.tasks / 2);
        writeFileSync(path, datasetProgram(this.ledger, maps, this.tasks - maps));
        return ['submit', '--name', this.name, '--memory', '256m', ...flags, path];
      }
    }
  }

  /** Lets the first `count` tasks end, now and whenever they run again. Default: all. */
  async open(count = this.tasks): Promise<void> {
    await this.everywhere('for task in $(seq "$2"); do : >"$1/open-$task"; done', `${count}`);
  }

  /** Every run so far, also those that were killed or have been written off. */
  async runs(): Promise<Run[]> {
    return (await this.allRuns()).filter(({ job }) => job === this.name);
  }

  /** Waits until at least `count` runs are seen to be alive, and returns those. */
  async held(count = 1, matches: (run: Run) => boolean = () => true): Promise<Run[]> {
    const before = new Map((await this.runs()).map((run) => [run.id, run.lastLine]));
    return waitFor(async () => {
      const alive = (await this.runs()).filter(
        (run) => !run.ended && run.lastLine !== before.get(run.id) && matches(run),
      );
      return alive.length >= count && alive;
    }, `${count} of the ${this.kind}'s tasks to be running`);
  }

  /** The job's master has heard that these runs are lost, so none of them may give a result. */
  writeOff(runs: readonly Run[]): void {
    for (const { id } of runs) this.writtenOff.add(id);
  }

  /** `result` is that of the attached command. Fails unless the first four promises were kept. */
  async check(client: HeddleClient, result: CommandResult, expected: Expectations): Promise<void> {
    const applications = [];
    for await (const each of client.listApplications())
      if (each.name === this.name) applications.push(each);
    const broken = brokenPromises(
      {
        kind: this.kind,
        tasks: this.tasks,
        exitCode: this.options.exitCode ?? 0,
        output: this.kind === 'dataset' ? DATASET_OUTPUT : undefined,
        writtenOff: this.writtenOff,
        ...expected,
      },
      {
        ...result,
        submissions: applications.length,
        runs: await this.runs(),
        allRuns: await this.allRuns(),
      },
    );
    if (broken.length > 0)
      throw new Error(`The ${this.kind}:\n${broken.join('\n')}\n${result.stderr}`);
  }

  private async allRuns(): Promise<Run[]> {
    return (await this.everywhere('cat "$1/runs"')).flatMap(parseRuns);
  }

  private everywhere(script: string, ...args: string[]): Promise<string[]> {
    const { machines = [execHere] } = this.options;
    return Promise.all(
      machines.map(async (exec) => exec(['sh', '-c', script, 'sh', this.ledger, ...args])),
    );
  }
}
