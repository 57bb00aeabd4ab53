/** Runs a topology script as Hadoop does: a host is its argument, and it prints the rack. */
import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { closeSync, fstatSync, openSync, readdirSync } from 'node:fs';
import { devNull } from 'node:os';
import { abridge } from '../../lib/limits';
import { sendSignal } from '../../lib/processes';
import { normaliseRack } from '../../lib/protocol/nodes';
import { describeSystemError } from '../../lib/text-file';

const LARGEST_OUTPUT_BYTES = 64 * 1024;
const LONGEST_COMPLAINT = 500;

function isOpenFile(descriptor: number): boolean {
  try {
    return fstatSync(descriptor).isFile();
  } catch {
    // The one through which the list was read is closed by now.
    return false;
  }
}

/** LMDB leaves its data file open across exec, for writing, so each open file is covered. */
function spawnWithoutOpenFiles(path: string, argument: string): ChildProcess {
  const nowhere = openSync(devNull, 'r');
  try {
    const stdio: StdioOptions = ['ignore', 'pipe', 'pipe'];
    const files = new Set(readdirSync('/dev/fd').map(Number).filter(isOpenFile));
    const highest = Math.max(0, ...files);
    for (let descriptor = stdio.length; descriptor <= highest; descriptor++) {
      stdio.push(files.has(descriptor) ? nowhere : 'ignore');
    }
    // In a group of its own, so that what it starts can be ended with it.
    return spawn(path, [argument], { stdio, detached: true });
  } finally {
    closeSync(nowhere);
  }
}

function outputOf(child: ChildProcess, signal: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) => {
    const output = { stdout: '', stderr: '' };
    const giveUp = (cause: string): void => {
      if (child.pid !== undefined) sendSignal(-child.pid, 'SIGKILL');
      child.stdout?.destroy();
      child.stderr?.destroy();
      reject(new Error(cause));
    };
    const onAbort = (): void => giveUp('it took too long');
    signal.addEventListener('abort', onAbort);
    for (const name of ['stdout', 'stderr'] as const) {
      child[name]?.setEncoding('utf8').on('data', (text: string) => {
        output[name] += text;
        if (output[name].length > LARGEST_OUTPUT_BYTES) giveUp('it printed too much');
      });
    }
    child.on('error', (error) => reject(new Error(describeSystemError(error))));
    child.on('close', (status, endedBy) => {
      signal.removeEventListener('abort', onAbort);
      if (status === 0) {
        resolve(output.stdout);
        return;
      }
      const complaint = abridge(output.stderr.trim(), LONGEST_COMPLAINT);
      const ending = `it ended with ${endedBy ?? `status ${String(status)}`}`;
      reject(new Error(complaint ? `${ending}: ${complaint}` : ending));
    });
  });
}

/** A failure's message continues "The script failed: ". */
export async function runTopologyScript(
  path: string,
  host: string,
  signal: AbortSignal,
): Promise<string> {
  if (signal.aborted) throw new Error('earlier runs took too long');
  const words = (await outputOf(spawnWithoutOpenFiles(path, host), signal)).match(/\S+/g) ?? [];
  const [rack] = words;
  if (rack === undefined || words.length > 1) {
    throw new Error(`it printed ${words.length} words, and not one rack`);
  }
  return normaliseRack(rack);
}
