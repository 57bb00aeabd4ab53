/**
 * Four jobs fill a cluster whose processes are killed and frozen. A seed fixes the faults, their
 * order and their lengths; HEDDLE_SEEDS and HEDDLE_FIRST_SEED choose others than usual.
 */
import { cpSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HeddleClient } from '../../client';
import { Dice } from '../../services/resourcemanager/scheduler/testing/random-world';
import { type RunningCommand, TestCluster, waitFor } from '../support';
import { ChaosJob, type Run } from '../support/chaos-job';
import { collect } from '../support/sdk';
import { EXPIRY_MS, type Fault, HARMFUL, HARMLESS, NODES, type Scene, Storm } from './storm';

const SEEDS = Number(process.env.HEDDLE_SEEDS ?? 1);
const FIRST_SEED = Number(process.env.HEDDLE_FIRST_SEED ?? 0);
const VCORES = 3;
const TIMEOUT_MS = 600_000;

function shuffled<Item>(dice: Dice, items: readonly Item[]): Item[] {
  const left = [...items];
  return items.map(() => left.splice(dice.below(left.length), 1)[0]!);
}

/** Nine vcores in all, which is what the cluster has. */
function makeJobs(mayLose: boolean): ChaosJob[] {
  const array = new ChaosJob('array', { tasks: 40, flags: ['--executors', '3'] });
  return [
    array,
    new ChaosJob('command', { beside: array, exitCode: mayLose ? 0 : 42 }),
    new ChaosJob('gang', { beside: array }),
    new ChaosJob('dataset', { beside: array, flags: ['--executors', '2'] }),
  ];
}

class Trial implements Scene {
  readonly dice: Dice;
  client!: HeddleClient;
  private readonly jobs: ChaosJob[];
  private readonly commands: RunningCommand[] = [];
  private readonly diary: string[] = [];
  /** The array's runs that were held on a node when it was lost, with all the runs until then. */
  private readonly doomed: { run: Run; earlier: ReadonlySet<string> }[] = [];
  private progress = 0;

  constructor(
    private readonly seed: number,
    readonly cluster: TestCluster,
    private readonly mayLose: boolean,
  ) {
    this.dice = new Dice(seed);
    this.jobs = makeJobs(mayLose);
  }

  note(what: string): void {
    this.diary.push(`${Date.now()} ${what}`);
  }

  async nodeLost(nodeId: string): Promise<void> {
    const runs = await this.jobs[0]!.runs();
    const earlier = new Set(runs.map(({ id }) => id));
    for (const run of runs)
      if (run.nodeId === nodeId && !run.ended) this.doomed.push({ run, earlier });
  }

  /** Each job keeps a task back for the last fault. */
  async advance(): Promise<void> {
    const array = this.jobs[0]!;
    const runs = await array.runs();
    // A second run of a task shows that its master has heard of the first one's loss.
    const replaced = this.doomed.filter(
      ({ run, earlier }) =>
        !runs.some(({ id, ended }) => id === run.id && ended) &&
        runs.some(
          ({ id, task, nodeId }) => task === run.task && nodeId !== run.nodeId && !earlier.has(id),
        ),
    );
    array.writeOff(replaced.map(({ run }) => run));
    for (const job of this.jobs) await job.open(Math.floor(job.tasks * this.progress));
  }

  async run(pickFaults: (dice: Dice) => readonly Fault[]): Promise<void> {
    await this.cluster.start();
    this.client = await HeddleClient.connect({ cluster: this.cluster.clientFile });
    try {
      for (const job of this.jobs) this.commands.push(this.cluster.spawn(await job.prepare()));
      // A command that finds no cluster at its first call gives up. From then on, it may not.
      await waitFor(async () => (await collect(this.client.listApplications())).length === 4);
      const faults = shuffled(this.dice, pickFaults(this.dice));
      for (const [index, fault] of faults.entries()) {
        this.progress = (index + 1) / faults.length;
        await fault(new Storm(this));
        // `heddle local` gives up on a daemon that is killed five times without ever being ready.
        if (this.dice.oneIn(3) || index % 3 === 2) await this.recover();
      }
      await this.check();
    } catch (error) {
      throw new Error(`${String(error)}\nThe logs are in ${await this.keepEvidence()}`, {
        cause: error,
      });
    } finally {
      this.client.close();
      await this.cluster.stop();
    }
  }

  private async recover(): Promise<void> {
    const { local } = this.cluster;
    const isBack = (name: string) =>
      local.stderr.lastIndexOf(`${name} is back`) >= local.stderr.lastIndexOf(`Restarting ${name}`);
    await waitFor(() => ['resourcemanager', ...NODES].every(isBack), 'the daemons to be back');
    if (this.progress < 1) await this.jobs[0]!.held();
  }

  private async check(): Promise<void> {
    await waitFor(() => this.commands.every(({ ended }) => ended), 'the jobs to end', 120_000);
    for (const [index, job] of this.jobs.entries()) {
      // Map output is given up if its node refuses connections for a few seconds.
      const mayRerun = this.mayLose || job.kind === 'dataset';
      const result = await this.commands[index]!.result;
      await job.check(this.client, result, { tasksPerNode: VCORES, mayRerun });
    }
    await this.cluster.waitForNodes();
    await this.cluster.expectIdle();
    for (const { name } of this.cluster.daemons())
      expect(this.cluster.log(name)).not.toMatch(/Broken invariant|hit a bug|unexpectedly/);
  }

  private async keepEvidence(): Promise<string> {
    const folder = mkdtempSync(join(tmpdir(), `heddle-chaos-${this.seed}-`));
    const keep = (name: string, value: unknown) =>
      writeFileSync(join(folder, `${name}.json`), JSON.stringify(value, undefined, 2));
    keep('faults', this.diary);
    keep(
      'commands',
      this.commands.map(({ stdout, stderr, ended }) => ({ stdout, stderr, ended })),
    );
    keep('runs', await Promise.all(this.jobs.map((job) => job.runs())));
    keep('processes', this.cluster.containerProcesses());
    const filter = (path: string) =>
      !/\/(cache|work|scratch|state)$|\.(json|sock)$|lock/.test(path);
    try {
      cpSync(this.cluster.dir, join(folder, 'cluster'), { recursive: true, filter });
    } catch (error) {
      keep('incomplete', String(error));
    }
    return folder;
  }
}

function harmless(seed: number): Promise<void> {
  const cluster = new TestCluster({ nodeVcores: VCORES });
  return new Trial(seed, cluster, false).run(() => [...HARMLESS, ...HARMLESS]);
}

function harmful(seed: number): Promise<void> {
  const expiry = `${EXPIRY_MS}ms`;
  const resourcemanager = { 'node-expiry': expiry, 'am-expiry': expiry, 'am-max-attempts': 50 };
  const cluster = new TestCluster({ nodeVcores: VCORES, resourcemanager });
  return new Trial(seed, cluster, true).run((dice) => [
    ...HARMFUL,
    ...shuffled(dice, HARMLESS).slice(0, 4),
  ]);
}

const trials = Array.from({ length: SEEDS }, (_, n) => FIRST_SEED + n).flatMap((seed) => [
  { seed, trial: harmless, claim: 'restarts and short pauses cost no container or exit code' },
  { seed, trial: harmful, claim: 'lost nodes and masters cost no result' },
]);

test.concurrent.each(trials)('seed $seed: $claim', ({ seed, trial }) => trial(seed), TIMEOUT_MS);
