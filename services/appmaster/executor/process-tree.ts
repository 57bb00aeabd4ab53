import { sleep } from '../../../lib/async';
import {
  PROCESS_TABLE,
  type ProcessFacts,
  sendSignal,
  withDescendants,
} from '../../../lib/processes';
import type { Launcher } from './launcher';

const POLL_MS = 50;

/**
 * What tasks have started: all below the launcher, and orphans in the executor's process group.
 * That group is the container's, which holds nothing else but the executor and its ancestors.
 */
function taskProcesses(
  all: readonly ProcessFacts[],
  launcherPid: number | undefined,
  known: readonly ProcessFacts[],
): ProcessFacts[] {
  const byPid = new Map(all.map((facts) => [facts.pid, facts]));
  const groupId = byPid.get(process.pid)?.groupId;
  const ancestors = new Set([process.pid]);
  for (const pid of ancestors) ancestors.add(byPid.get(pid)?.parentPid ?? pid);
  const startTimes = new Map(known.map(({ pid, startTime }) => [pid, startTime]));
  const isOrphan = (facts: ProcessFacts): boolean =>
    facts.groupId === groupId &&
    byPid.get(facts.parentPid)?.groupId !== groupId &&
    !ancestors.has(facts.pid);
  return withDescendants(
    all,
    (facts) =>
      facts.parentPid === launcherPid ||
      startTimes.get(facts.pid) === facts.startTime ||
      isOrphan(facts),
  );
}

/**
 * Sends SIGTERM to every process of the running task, and SIGKILL to those left after `graceMs`.
 * Returns once they are gone and the launcher is free: the task may not even have been forked yet.
 */
export async function stopTaskProcesses(launcher: Launcher, graceMs: number): Promise<void> {
  let found: ProcessFacts[] = [];
  // A SIGTERM that reached the launcher went to the whole container, and needs no repeating.
  let killAtMs = launcher.wasTerminated ? performance.now() + graceMs : undefined;
  for (;;) {
    found = taskProcesses(await PROCESS_TABLE.list(), launcher.pid, found);
    // One that takes no signals, such as a `sudo`, cannot be waited for.
    found = found.filter(({ pid }) => sendSignal(pid, 0));
    if (found.length === 0 && !launcher.isBusy) return;
    if (killAtMs === undefined && found.length > 0) {
      killAtMs = performance.now() + graceMs;
      for (const { pid } of found) sendSignal(pid, 'SIGTERM');
    } else if (killAtMs !== undefined && performance.now() >= killAtMs) {
      for (const { pid } of found) sendSignal(pid, 'SIGKILL');
    }
    await sleep(POLL_MS);
  }
}
