/** One attempt at a dataset program: it runs from its start, and only its output is remembered. */
import { randomBytes } from 'node:crypto';
import { tmpdir } from 'node:os';
import { type ContainerLaunchContext, nodeCommand } from '../../../../client';
import { SHUFFLE_SERVICE } from '../../../../lib/auxiliary-service';
import { parseAttemptId } from '../../../../lib/ids';
import { executorSize } from '../../allocator/executor-size';
import type { Attempt } from '../../driver/attempt';
import { Driver } from '../../driver/driver';
import { JournalWriter } from '../../driver/journal-writer';
import type { TaskRunner } from '../../driver/task-runner';
import type { JournalEntry } from '../../job/journal-format';
import { type ExecutorCredentials, PLAN_FILE, PROGRAM_FILE } from '../../job/plan';
import { ProgressWriter, type Standing } from '../../job/progress-writer';
import type { Verdict } from '../../tasks';
import { discardAll } from '../actions/discard';
import { connectToShuffle } from './fetcher';
import { type DatasetPlan, resourcesOf } from './plan';
import { ProgramStream } from './program-output';
import { ProgramProcess } from './program-process';
import { PROFILE, StageRunner } from './stage-runner';

const SECRET_BYTES = 32;

type DatasetAttempt = Omit<Attempt, 'plan'> & { readonly plan: DatasetPlan };

function executorContext(
  { rm, plan, planUrl, passFor }: DatasetAttempt,
  secret: Buffer,
  executorId: number,
): ContainerLaunchContext {
  const credentials: ExecutorCredentials = {
    ...passFor(executorId),
    fileToken: rm.fileToken,
    shuffleSecret: secret.toString('base64'),
  };
  return {
    command: nodeCommand(PROGRAM_FILE, 'dataset-executor'),
    tokens: Buffer.from(JSON.stringify(credentials)),
    localResources: [...resourcesOf(plan), { name: PLAN_FILE, url: planUrl }],
    serviceData: { [SHUFFLE_SERVICE]: secret },
  };
}

function addExecutors(attempt: DatasetAttempt, runner: TaskRunner, secret: Buffer): void {
  const { plan, scaling } = attempt;
  attempt.serve(runner.routes);
  runner.addProfile({
    id: PROFILE,
    executorSize: executorSize(plan.resource),
    taskMemoryMb: plan.resource.memoryMb,
    bounds: scaling.boundsOf(plan.executors),
    launchContextOf: (executorId) => executorContext(attempt, secret, executorId),
  });
  scaling.offer([{ group: '', setBounds: (bounds) => runner.setBounds(PROFILE, bounds) }]);
}

/** Resolves once all output is durable. If it rejects, the next attempt starts the program again. */
export async function runDatasetProgram(attempt: DatasetAttempt): Promise<Verdict> {
  const { rm, plan } = attempt;
  const write = (entry: JournalEntry): void => journal.write(entry);
  const streams = {
    stdout: new ProgramStream('stdout', tmpdir(), write),
    stderr: new ProgramStream('stderr', tmpdir(), write),
  };
  const runner = await Driver.start(rm, (entry) => {
    if (entry.kind === 'output') streams[entry.stream].restore(entry);
    else attempt.scaling.restore(entry);
  });
  const lagging = { journal: false, program: false };
  const setLagging = (who: keyof typeof lagging, isLagging: boolean): void => {
    lagging[who] = isLagging;
    program.pauseOutput(lagging.journal);
    runner.setPaused(lagging.journal || lagging.program);
  };
  const journal = new JournalWriter((entries) => rm.journal.append(entries), {
    lagging: (isLagging) => setLagging('journal', isLagging),
    failed: (error) => runner.crash(error),
  });
  const secret = randomBytes(SECRET_BYTES);
  const shuffle = connectToShuffle(secret);
  const stages = new StageRunner({
    plan,
    runner,
    shuffle,
    journal: write,
    tell: (message) => program.send(message),
  });
  const hiddenFolders = new Set<string>();
  const program: ProgramProcess = new ProgramProcess(plan, {
    message: (message) => {
      if (message.kind === 'cancel') stages.cancel(message.jobId);
      else if (message.kind === 'remove at end') hiddenFolders.add(message.folder);
      else stages.submit(message.jobId, message.stages, message.partitions);
    },
    output: (stream, bytes) => streams[stream].add(bytes),
    lagging: (isLagging) => setLagging('program', isLagging),
  });
  if (parseAttemptId(rm.attemptId).attempt > 1) {
    const message =
      'The ApplicationMaster was lost, so the program runs again from its start. ' +
      'What it has already printed is not repeated.';
    write({ kind: 'notice', message });
  }
  addExecutors(attempt, runner, secret);
  const look = (): Standing => {
    const share = stages.shareDone();
    if (share !== undefined) rm.setProgress(share);
    return { executors: runner.executorCount, stages: stages.progress() };
  };
  const progress = new ProgressWriter(look, write);

  const verdict = await Promise.race([program.ended, runner.failed]);
  progress.stop();
  streams.stdout.end();
  streams.stderr.end();
  await runner.close();
  await journal.flush();
  await discardAll(hiddenFolders);
  return verdict;
}
