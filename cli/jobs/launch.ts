/** What surrounds a submission of any kind: `--local`, `--detach`, Ctrl-C, following and fetching. */
import type { HeddleClient } from '../../client';
import { sleep } from '../../lib/async';
import { hasReason, HeddleError } from '../../lib/errors';
import { DEFAULT_KILL_GRACE_MS } from '../../lib/protocol/launch-context';
import { withClient } from '../cluster';
import { EXIT, UsageError } from '../failure';
import { isTerminal, OutputClosed, paint, print, say, sayStyled, showProgress } from '../output';
import { fetchKeptFiles, nothingMatched } from '../results/fetch';
import type { JobFlags } from './flags';
import { follow, howToReturn, type Outcome } from './follow';
import { Interruption, statusOfSignal } from './interruption';

const KILL_PATIENCE_MS = 10_000;
/** Beyond the grace period, for a killed command's last words to arrive. */
const LAST_WORDS_MS = 3000;
const LONGEST_DRAIN_MS = 60_000;

/** A job that has passed every check that needs no cluster. */
export interface Launchable {
  /** What was typed, for messages. */
  readonly verb: 'run' | 'submit';
  /** `signal` must stop the uploads only: a submission cut short may be stored with its id unknown. */
  readonly submit: (client: HeddleClient, signal: AbortSignal) => Promise<string>;
  /** The patterns of the files that it keeps. If there are any, the files are fetched at its end. */
  readonly outputs?: readonly string[] | undefined;
  /** The longest that its programs have from SIGTERM to SIGKILL. */
  readonly killGraceMs?: number | undefined;
  /** A last word to someone who stayed to its end. */
  readonly advise?: (outcome: Outcome) => string | undefined;
}

export type LaunchFlags = Pick<JobFlags, 'local' | 'detach' | 'outputDir' | 'force' | 'byTask'>;

interface Run {
  readonly job: Launchable;
  readonly flags: LaunchFlags;
  readonly interruption: Interruption;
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
  const { job, flags, interruption } = run;
  const throwaway = flags.local ?? false;
  const following = follow(client, id, { output: true, throwaway });
  let ending: Awaited<typeof following | typeof interruption.happened>;
  try {
    ending = await Promise.race([following, interruption.happened]);
  } catch (error) {
    // Like a local command, it ends when nobody reads it; `yes | head` must not fill a node's disk.
    if (error instanceof OutputClosed) {
      await kill(client, id, `Nothing was reading the output of \`heddle ${job.verb}\` any more.`);
      return statusOfSignal('SIGPIPE');
    }
    if (hasReason(error, 'BAD_FILE') && !throwaway) say(howToReturn(id));
    throw error;
  }
  if (typeof ending !== 'string') {
    const advice = job.advise?.(ending);
    if (advice) say(advice);
    return ending.status;
  }
  if (ending === 'SIGHUP') {
    if (!throwaway) say(howToReturn(id));
    return statusOfSignal(ending);
  }
  say(`Killing ${id}.${ending === 'SIGINT' ? ' Ctrl-C again leaves at once.' : ''}`);
  await kill(client, id, `\`heddle ${job.verb}\` was interrupted by ${ending}.`);
  const drainMs = (job.killGraceMs ?? DEFAULT_KILL_GRACE_MS) + LAST_WORDS_MS;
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
  const { job, flags, interruption } = run;
  const { outputDir: folder = '.', force, byTask, local: throwaway } = flags;
  // A throwaway cluster's files go with it, so only a second interruption gives them up.
  const signal = throwaway ? undefined : interruption.signal;
  const howToFetch = `Get the files that were kept with \`heddle fetch ${id}\`.`;
  try {
    const isWhole = await fetchKeptFiles(
      { client, id, signal },
      { folder, force, byTask, throwaway },
    );
    if (isWhole === undefined && status === EXIT.success) say(nothingMatched(job.outputs ?? []));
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
  const { job, flags, interruption } = run;
  return withClient(clientFile, async (client) => {
    const id = await job.submit(client, interruption.signal);
    if (flags.detach) {
      await print(id);
      return EXIT.success;
    }
    if (isTerminal(process.stderr) && !flags.local) {
      sayStyled(paint('dim', `Submitted ${id}`, process.stderr));
    }
    return job.outputs?.length ? attachAndFetch(client, id, run) : stayAttached(client, id, run);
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

/** Returns the exit status. No cluster is started or reached until `prepare` has succeeded. */
export async function launch(
  prepare: () => Promise<Launchable>,
  flags: LaunchFlags,
  clientFile: string | undefined,
): Promise<number> {
  if (flags.local && clientFile !== undefined) {
    throw new UsageError('--local starts a cluster of its own: leave out either it or --cluster.');
  }
  const job = await prepare();
  const interruption = new Interruption();
  const run = { job, flags, interruption };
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
