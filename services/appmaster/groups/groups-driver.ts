/** The shell around the core of a job of groups. They share one runner of tasks, and one journal. */
import { HeddleError, invariant } from '../../../lib/errors';
import { log } from '../container';
import type { Hosting } from '../driver/attempt';
import { Driver } from '../driver/driver';
import { JournalWriter } from '../driver/journal-writer';
import type { TaskRunner } from '../driver/task-runner';
import type { JournalEntry, StageEnd } from '../job/journal-format';
import { ProgressWriter, type Standing } from '../job/progress-writer';
import { memberRoutes } from '../rpc/member-service';
import type { Verdict } from '../tasks';
import { GroupsCore } from './core/groups-core';
import { type Commons, GroupRun, IDS_PER_GANG } from './group-run';
import { Handover } from './handover';
import type { GroupsPlan } from './plan';

class GroupsDriver {
  private readonly core: GroupsCore;
  private readonly commons: Commons;
  private finish: (verdict: Verdict) => void = () => undefined;

  constructor(
    hosting: Hosting,
    private readonly runner: TaskRunner,
    private readonly runs: readonly GroupRun[],
  ) {
    const { rm } = hosting;
    const groups = runs.map(({ plan }) => plan);
    const journal = new JournalWriter((entries) => rm.journal.append(entries), {
      lagging: (isLagging) => runner.setPaused(isLagging),
      failed: (error) => runner.crash(error),
    });
    this.commons = {
      ...hosting,
      runner,
      journal,
      handover: new Handover(rm, groups),
    };
    this.core = new GroupsCore(groups, {
      start: (stage) => void this.start(stage).catch((error: unknown) => runner.crash(error)),
      record: (entry) => this.record(entry),
      finish: (verdict) => this.finish(verdict),
    });
  }

  async run(ends: readonly StageEnd[]): Promise<Verdict> {
    const { core, runner, runs } = this;
    const { journal, serve, scaling } = this.commons;
    for (const end of ends) core.restore(end);
    for (const run of runs) run.announce(journal);
    serve([...runner.routes, ...this.memberRoutes()]);
    scaling.offer(runs.map((run) => run.scalable(runner, () => core.hasEnded(run.stage))));
    const progress = new ProgressWriter(
      () => this.look(),
      (entry) => journal.write(entry),
    );
    const finished = new Promise<Verdict>((resolve) => (this.finish = resolve));
    core.start();
    const verdict = await Promise.race([finished, runner.failed]);
    progress.stop();
    await Promise.all([runner.close(), journal.flush()]);
    return verdict;
  }

  private runOf(stage: number): GroupRun {
    const run = this.runs[stage];
    invariant(run, "a stage is a group's place");
    return run;
  }

  private async start(stage: number): Promise<void> {
    const run = this.runOf(stage);
    await this.commons.journal.flush();
    log(`Starting the group ${run.plan.name}.`);
    this.core.ended(stage, await run.run(this.commons));
  }

  private record(entry: StageEnd): void {
    const { stage, outcome, diagnostics = '' } = entry;
    log(`The group ${this.runOf(stage).plan.name} has ended as ${outcome}. ${diagnostics}`.trim());
    this.commons.journal.write(entry);
  }

  private look(): Standing {
    const { core, runs } = this;
    const shares = runs.map((run) => (core.hasEnded(run.stage) ? 1 : run.shareDecided));
    this.commons.rm.setProgress(shares.reduce((sum, share) => sum + share, 0) / runs.length);
    const stages = runs.flatMap(({ progress }) => progress ?? []);
    return { executors: this.runner.executorCount, stages };
  }

  private memberRoutes(): ReturnType<typeof memberRoutes> {
    const gangOf = (id: number): GroupRun['gang'] =>
      this.runs[Math.floor(id / IDS_PER_GANG) - 1]?.gang;
    return memberRoutes(
      async (id, readiness) => gangOf(id)?.admit(id % IDS_PER_GANG, readiness),
      async (id, keepings) => {
        const gang = gangOf(id);
        if (!gang) throw new HeddleError('NOT_FOUND', 'Its group has ended without it.');
        await gang.keep(id % IDS_PER_GANG, keepings);
      },
    );
  }
}

/** Resolves once every group's end is durable. If it rejects, the next attempt can carry on. */
export async function runGroups(hosting: Hosting, { groups }: GroupsPlan): Promise<Verdict> {
  const runs = groups.map((plan, stage) => new GroupRun(plan, stage));
  const ends: StageEnd[] = [];
  const restore = (entry: JournalEntry): void => {
    if (entry.kind === 'stage-end') ends.push(entry);
    else if ('stage' in entry && entry.stage !== undefined) runs[entry.stage]?.restore(entry);
    else hosting.scaling.restore(entry);
  };
  const runner = await Driver.start(hosting.rm, restore);
  log(`${hosting.rm.attemptId} has ${runs.length} groups, of which ${ends.length} have ended.`);
  return new GroupsDriver(hosting, runner, runs).run(ends);
}
