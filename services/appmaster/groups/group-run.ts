/** One group in one attempt: what earlier attempts did of it, and running the rest. */
import { hasReason } from '../../../lib/errors';
import { executorSize } from '../allocator/executor-size';
import { executorContext, type Hosting } from '../driver/attempt';
import { fileSource, lineSource, rangeSource } from '../driver/core/task-source';
import type { JournalWriter } from '../driver/journal-writer';
import type { Scalable } from '../driver/scaling';
import {
  DecidedTasks,
  type RunningSet,
  type TaskRunner,
  type TaskSource,
} from '../driver/task-runner';
import { GangDriver } from '../gang/gang-driver';
import { countTasks, GANG_OF_ONE, type Replicas } from '../job/command-job';
import type { ExecutorRange } from '../job/executor-range';
import type {
  GangEnd,
  GangStart,
  JournalEntry,
  StageEntry,
  StageProgress,
} from '../job/journal-format';
import { bytesOf, type Download, readCarried } from '../job/kept';
import type { JobPlan } from '../job/plan';
import { Selection } from '../job/selection';
import type { Verdict } from '../tasks';
import type { Handover } from './handover';
import type { GroupPlan } from './plan';

/** Each gang has this many ids for its members' tokens, above those of the executors. */
export const IDS_PER_GANG = 2 ** 32;

/** What the groups of an attempt share. */
export interface Commons extends Hosting {
  readonly runner: TaskRunner;
  readonly journal: JournalWriter;
  readonly handover: Handover;
}

export class GroupRun {
  /** While it runs as one. */
  gang: GangDriver | undefined;
  private set: RunningSet | undefined;
  private announced: StageEntry | undefined;
  private decided: DecidedTasks | undefined;
  private readonly gangEntries: (GangStart | GangEnd)[] = [];
  private range: ExecutorRange;
  /** Also the priority of its requests. Gangs have 0, and so go first. */
  private readonly profileId: number;

  constructor(
    readonly plan: GroupPlan,
    readonly stage: number,
  ) {
    this.range = plan.job.executors;
    this.profileId = stage + 1;
  }

  /** Nothing unless it is under way. */
  get progress(): StageProgress | undefined {
    const { stage, set, decided } = this;
    if (this.gang) return { stage, succeeded: 0, failed: 0, running: this.taskCount };
    if (!set || !decided) return undefined;
    const { count, unfinished, failed } = decided;
    return { stage, succeeded: count - unfinished - failed, failed, running: set.running };
  }

  get shareDecided(): number {
    return this.decided?.count ? 1 - this.decided.unfinished / this.decided.count : 0;
  }

  /** Its own entries from earlier attempts, in order. */
  restore(entry: JournalEntry): void {
    if (entry.kind === 'stage') this.announced = entry;
    else if (entry.kind === 'gang-start' || entry.kind === 'gang-end') this.gangEntries.push(entry);
    else if (entry.kind === 'task') (this.decided ??= new DecidedTasks(this.taskCount)).add(entry);
  }

  /** Until a needed group's files have said how many tasks it has, it is announced with none. */
  announce(journal: JournalWriter, taskCount = this.taskCount): void {
    if (this.announced?.taskCount === taskCount) return;
    const { name, facts: group, job } = this.plan;
    const inputKind = job.tasks.kind === 'files' ? 'file' : undefined;
    this.announced = { kind: 'stage', stage: this.stage, taskCount, inputKind, name, group };
    journal.write(this.announced);
  }

  scalable(runner: TaskRunner, hasEnded: () => boolean): Scalable {
    const { name, facts } = this.plan;
    return {
      group: name,
      refusal() {
        if (facts.runs !== 'tasks') return `is a ${facts.runs}, which has no executors`;
        return hasEnded() ? 'has ended' : undefined;
      },
      setBounds: (range) => this.setRange(runner, range),
      unfinished: () => this.decided?.unfinished ?? (this.taskCount || Infinity),
    };
  }

  /** The ends of its needs must be durable. If it rejects, the next attempt can carry on. */
  async run(commons: Commons): Promise<Verdict> {
    const { job, facts } = this.plan;
    if (facts.carried?.isWhole) return { succeeded: true, diagnostics: '' };
    try {
      const plan = { ...job, files: await commons.handover.filesFor(this.plan) };
      const { tasks } = plan;
      if (tasks.kind === 'single') return await this.runGang(commons, plan, GANG_OF_ONE);
      if (tasks.kind === 'replicas') return await this.runGang(commons, plan, tasks);
      const source =
        tasks.kind === 'range' ? rangeSource(tasks) : await this.listed(commons, tasks);
      return await this.runTasks(commons, plan, source);
    } catch (error) {
      // Once it runs, such an error is the journal's, which no group can go on without.
      const wasRunning = this.gang ?? this.set;
      if (wasRunning || !hasReason(error, 'BAD_FILE', 'TOO_LARGE', 'LIMIT_REACHED')) throw error;
      return { succeeded: false, diagnostics: error.message };
    } finally {
      this.gang = this.set = undefined;
    }
  }

  private get taskCount(): number {
    const { job, facts } = this.plan;
    const { tasks } = job;
    const planned = 'url' in tasks ? tasks.count : countTasks(tasks);
    return this.announced?.taskCount ?? facts.carried?.taskCount ?? planned;
  }

  /** A group gets no further tasks, and idle executors could starve the job's other groups. */
  private get bounds(): ExecutorRange {
    const { min, max } = this.range;
    return { min: min && Math.min(min, this.decided?.unfinished ?? min), max };
  }

  private setRange(runner: TaskRunner, range: ExecutorRange): void {
    this.range = range;
    if (this.set) runner.setBounds(this.profileId, this.bounds);
  }

  private async listed(
    { rm, handover }: Commons,
    list: Extract<JobPlan['tasks'], { url: string }>,
  ): Promise<TaskSource> {
    const sourceOf = list.kind === 'files' ? fileSource : lineSource;
    const { keptInputs } = this.plan;
    if (!keptInputs)
      return sourceOf(await bytesOf((url) => rm.files.download(url), list.url), list.count);
    const lines = await handover.linesFor(keptInputs);
    return sourceOf(Buffer.from(`${lines.join('\n')}\n`), lines.length);
  }

  private async skipCarried(decided: DecidedTasks, download: Download): Promise<void> {
    const { carried } = this.plan.facts;
    if (!carried) return;
    const left = new Selection(
      Buffer.from((await readCarried(download, carried.url)).left, 'base64'),
    );
    for (let position = 0; position < decided.count; position++) {
      if (!left.has(position)) decided.skip(position);
    }
  }

  private async runTasks(commons: Commons, plan: JobPlan, source: TaskSource): Promise<Verdict> {
    const { rm, runner, journal, scaling } = commons;
    const { stage, profileId } = this;
    const { name, label, jobUrl: planUrl } = this.plan;
    const decided = (this.decided ??= new DecidedTasks(source.count));
    await this.skipCarried(decided, (url) => rm.files.download(url));
    this.announce(journal, source.count);
    this.range = scaling.boundsOf(plan.executors, name);
    runner.addProfile({
      id: profileId,
      executorSize: executorSize(plan.task.resource),
      taskMemoryMb: plan.task.resource.memoryMb,
      label,
      bounds: this.bounds,
      launchContextOf: (executorId) => executorContext({ ...commons, plan, planUrl }, executorId),
    });
    const { retries, speculates } = plan;
    const onResult = (result: JournalEntry): void => {
      journal.write(result);
      if (decided.unfinished < (this.range.min ?? 0)) runner.setBounds(profileId, this.bounds);
    };
    this.set = runner.run({ stage, profileId, source, decided, retries, speculates, onResult });
    const verdict = await this.set.done;
    runner.retireProfile(profileId);
    return verdict;
  }

  private runGang(commons: Commons, plan: JobPlan, replicas: Replicas): Promise<Verdict> {
    const { stage } = this;
    this.gang = new GangDriver(commons.rm, {
      plan,
      replicas,
      group: { stage, name: this.plan.name, label: this.plan.label },
      passFor: (memberId) => commons.passFor((stage + 1) * IDS_PER_GANG + memberId),
    });
    return this.gang.run(this.gangEntries.splice(0));
  }
}
