/** `heddle run`, from a parsed command line to its exit status. */
import type { HeddleClient } from '../../client';
import { sleep } from '../../lib/async';
import { hasReason, HeddleError } from '../../lib/errors';
import { DEFAULT_KILL_GRACE_MS } from '../../lib/protocol/launch-context';
import { FETCH_FAILURE } from '../../lib/protocol/local-resource';
import { withClient } from '../cluster';
import { EXIT, UsageError } from '../failure';
import { isTerminal, OutputClosed, paint, print, say, sayStyled, showProgress } from '../output';
import { fetchKeptFiles, nothingMatched } from '../results/fetch';
import type { JobFlags } from './flags';
import { follow, howToReturn, type Outcome } from './follow';
import { Interruption, statusOfSignal } from './interruption';
import { scratchHint } from './scratch-hint';
import { planRun, type RunPlan, submitRun } from './submission';

const KILL_PATIENCE_MS = 10_000;
/** Beyond the grace period, for a killed command's last words to arrive. */
const LAST_WORDS_MS = 3000;
const LONGEST_DRAIN_MS = 60_000;

interface Run {
  readonly plan: RunPlan;
  readonly flags: JobFlags;
  readonly interruption: Interruption;
}

function adviceFor({ job, files, tasks }: RunPlan, outcome: Outcome): string | undefined {
  const { report, tally, gangEnd } = outcome;
  const [failure] = tally.failures;
  const exitStatus = tasks ? (failure ?? gangEnd)?.exitStatus : report.attempts.at(-1)?.exitStatus;
  if (!exitStatus || report.state === 'KILLED' || job.workingDirectory) return undefined;
  if (report.diagnostics.includes(FETCH_FAILURE)) return undefined;
  const sent = files.map(({ name }) => name);
  if (tasks?.kind === 'files' && failure) sent.push(failure.input);
  return scratchHint({ command: job.command, input: failure?.input, exitStatus, sent });
}

async function kill(client: HeddleClient, id: string, diagnostics: string): Promise<void> {
  try {
    await client.kill(id, { diagnostics, signal: AbortSignal.timeout(KILL_PATIENCE_MS) });
  } catch (error) {
    if (!hasReason(error, 'CANCELLED', 'UNAVAILABLE', 'TIMEOUT')) throw error;
    throw new HeddleError(
      'UNAVAILABLE',
      `The cluster did not answer, so ${id} may still be running. Try \`heddle kill ${id}\`.`,
    );
  }
}

async function stayAttached(client: HeddleClient, id: string, run: Run): Promise<number> {
  const { plan, flags, interruption } = run;
  const throwaway = flags.local ?? false;
  const following = follow(client, id, { output: true, throwaway });
  let ending: Awaited<typeof following | typeof interruption.happened>;
  try {
    ending = await Promise.race([following, interruption.happened]);
  } catch (error) {
    // Like a local command, it ends when nobody reads it; `yes | head` must not fill a node's disk.
    if (error instanceof OutputClosed) {
      await kill(client, id, 'Nothing was reading the output of `heddle run` any more.');
      return statusOfSignal('SIGPIPE');
    }
    if (hasReason(error, 'BAD_FILE') && !throwaway) say(howToReturn(id));
    throw error;
  }
  if (typeof ending !== 'string') {
    const advice = adviceFor(plan, ending);
    if (advice) say(advice);
    return ending.status;
  }
  if (ending === 'SIGHUP') {
    if (!throwaway) say(howToReturn(id));
    return statusOfSignal(ending);
  }
  say(`Killing ${id}.${ending === 'SIGINT' ? ' Ctrl-C again leaves at once.' : ''}`);
  await kill(client, id, `\`heddle run\` was interrupted by ${ending}.`);
  const drainMs = (plan.job.killGraceMs ?? DEFAULT_KILL_GRACE_MS) + LAST_WORDS_MS;
  const outcome = await Promise.race([
    following.catch(() => undefined),
    sleep(Math.min(drainMs, LONGEST_DRAIN_MS)),
  ]);
  return outcome?.status ?? EXIT.failure;
}

/** Returns the exit status, which is the run's own if that has failed. */
async function bringBack(
  client: HeddleClient,
  id: string,
  run: Run,
  status: number,
): Promise<number> {
  const { plan, flags, interruption } = run;
  const { outputDir: folder = '.', force, byTask, local: throwaway } = flags;
  // A throwaway cluster's files go with it, so only a second interruption gives them up.
  const signal = throwaway ? undefined : interruption.signal;
  const howToFetch = `Get the files that were kept with \`heddle fetch ${id}\`.`;
  try {
    const isWhole = await fetchKeptFiles(
      { client, id, signal },
      { folder, force, byTask, throwaway },
    );
    if (isWhole === undefined && status === EXIT.success)
      say(nothingMatched(plan.job.outputs ?? []));
    return status === EXIT.success && isWhole === false ? EXIT.failure : status;
  } catch (error) {
    if (!throwaway) say(howToFetch);
    if (interruption.name === undefined || !hasReason(error, 'CANCELLED')) throw error;
    return status === EXIT.success ? statusOfSignal(interruption.name) : status;
  }
}

async function attachAndFetch(client: HeddleClient, id: string, run: Run): Promise<number> {
  const status = await stayAttached(client, id, run).catch(async (error: unknown) => {
    if (run.flags.local && hasReason(error, 'BAD_FILE')) {
      await bringBack(client, id, run, EXIT.failure);
    }
    throw error;
  });
  return bringBack(client, id, run, status);
}

function runOn(clientFile: string | undefined, run: Run): Promise<number> {
  const { plan, flags, interruption } = run;
  return withClient(clientFile, async (client) => {
    const id = await submitRun(client, plan, interruption.signal);
    if (flags.detach) {
      await print(id);
      return EXIT.success;
    }
    if (isTerminal(process.stderr) && !flags.local) {
      sayStyled(paint('dim', `Submitted ${id}`, process.stderr));
    }
    return flags.output ? attachAndFetch(client, id, run) : stayAttached(client, id, run);
  });
}

async function runOnThrowaway(run: Run): Promise<number> {
  const { startThrowawayCluster } = await import('../local-cluster');
  showProgress('Starting a throwaway cluster');
  const cluster = await startThrowawayCluster({ signal: run.interruption.signal, say });
  try {
    return await runOn(cluster.clientFile, run);
  } finally {
    await cluster.stop();
  }
}

export async function runJob(
  command: readonly string[],
  flags: JobFlags,
  clientFile: string | undefined,
): Promise<number> {
  if (flags.local && clientFile !== undefined) {
    throw new UsageError('--local starts a cluster of its own: leave out either it or --cluster.');
  }
  const plan = await planRun(command, flags);
  const interruption = new Interruption();
  const run = { plan, flags, interruption };
  try {
    return await (flags.local ? runOnThrowaway(run) : runOn(clientFile, run));
  } catch (error) {
    if (interruption.name === undefined || !hasReason(error, 'CANCELLED')) throw error;
    say('Interrupted. Nothing was submitted.');
    return statusOfSignal(interruption.name);
  } finally {
    interruption.finish();
  }
}
