/** A job of command tasks: one set on one profile, with each result committed to the journal. */
import { executorSize } from '../allocator/executor-size';
import { log, readWorkFile } from '../container';
import type { OriginEntry } from '../job/journal-format';
import { LINES_FILE, SELECTION_FILE } from '../job/plan';
import { ProgressWriter, type Standing } from '../job/progress-writer';
import type { Verdict } from '../tasks';
import { type Attempt, executorContext } from './attempt';
import { fileSource, lineSource, rangeSource, selectedSource } from './core/task-source';
import { Driver } from './driver';
import { JournalWriter } from './journal-writer';
import { DecidedTasks, type TaskSource } from './task-runner';

const STAGE = 0;
const PROFILE = 0;

function sourceOf(tasks: OriginEntry['tasks']): TaskSource {
  if (tasks.kind === 'range') return rangeSource(tasks);
  return (tasks.kind === 'files' ? fileSource : lineSource)(readWorkFile(LINES_FILE), tasks.count);
}

/** Resolves once every result is durable. If it rejects, the next attempt can carry on. */
export async function runCommandTasks(
  attempt: Attempt,
  tasks: OriginEntry['tasks'],
): Promise<Verdict> {
  const { rm, plan, planUrl, scaling } = attempt;
  const all = sourceOf(tasks);
  const source = plan.selectionUrl ? selectedSource(all, readWorkFile(SELECTION_FILE)) : all;
  const { count: taskCount, inputKind } = source;
  const decided = new DecidedTasks(taskCount);
  const earlier = { hasAnnounced: false };
  const runner = await Driver.start(rm, (entry) => {
    if (entry.kind === 'stage') earlier.hasAnnounced = true;
    else if (entry.kind === 'task') decided.add(entry);
    else scaling.restore(entry);
  });
  const committed = (): number => taskCount - decided.unfinished;
  log(`${rm.attemptId} has ${taskCount} tasks, of which ${committed()} are committed.`);
  const journal = new JournalWriter((entries) => rm.journal.append(entries), {
    lagging: (isLagging) => runner.setPaused(isLagging),
    failed: (error) => runner.crash(error),
  });
  if (!earlier.hasAnnounced) {
    journal.write({ kind: 'origin', tasks, selectionUrl: plan.selectionUrl, planUrl });
    journal.write({ kind: 'stage', stage: STAGE, taskCount, inputKind });
  }
  const reportProgress = (): void => rm.setProgress(committed() / taskCount);
  reportProgress();

  attempt.serve(runner.routes);
  runner.addProfile({
    id: PROFILE,
    executorSize: executorSize(plan.task.resource),
    taskMemoryMb: plan.task.resource.memoryMb,
    bounds: scaling.boundsOf(plan.executors),
    launchContextOf: (executorId) => executorContext(attempt, executorId),
  });
  const set = runner.run({
    stage: STAGE,
    profileId: PROFILE,
    source,
    decided,
    retries: plan.retries,
    speculates: plan.speculates,
    onResult(result) {
      journal.write(result);
      reportProgress();
    },
  });
  scaling.offer([
    {
      group: '',
      refusal: () => (decided.unfinished === 0 ? 'has no tasks left' : undefined),
      setBounds: (bounds) => runner.setBounds(PROFILE, bounds),
      unfinished: () => decided.unfinished,
    },
  ]);
  const look = (): Standing => {
    const { failed } = decided;
    const stage = { stage: STAGE, succeeded: committed() - failed, failed, running: set.running };
    return { executors: runner.executorCount, stages: [stage] };
  };
  const progress = new ProgressWriter(look, (entry) => journal.write(entry));
  const verdict = await set.done;
  progress.stop();
  await Promise.all([runner.close(), journal.flush()]);
  return verdict;
}
