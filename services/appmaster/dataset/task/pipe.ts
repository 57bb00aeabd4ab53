import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Writable } from 'node:stream';
import { cancelled } from '../../../../lib/async';
import { HeddleError, quote } from '../../../../lib/errors';
import { descendantsOf, sendSignal } from '../../../../lib/processes';
import { describeSystemError } from '../../../../lib/text-file';
import type { Pipe } from '../plan/nodes';
import { LineSplitter } from '../text/line-splitter';
import { lineOf } from '../text/write-part';
import { BATCH_BYTES, type Records, type Task } from './task';

const STDERR_TAIL_BYTES = 2048;
/** A command that answers line by line should not wait long for a slow source. */
const FLUSH_AFTER_MS = 10;

/** Returns early, and without an error, if the command stops reading: its status decides. */
async function feed(input: Records, stdin: Writable, task: Task): Promise<void> {
  let text = '';
  let flushedMs = performance.now();
  const flush = (): Promise<boolean> =>
    new Promise((resolve) => {
      stdin.write(text, (error) => resolve(!error));
      text = '';
      flushedMs = performance.now();
    });
  for await (const batch of input) {
    for (const record of batch) {
      text += `${lineOf(record, 'pipe')}\n`;
      if (text.length >= BATCH_BYTES && !(await flush())) return;
      if (task.isDue()) await task.rest();
    }
    if (performance.now() - flushedMs > FLUSH_AFTER_MS && !(await flush())) return;
  }
  stdin.end(text);
}

async function kill(child: ChildProcessWithoutNullStreams): Promise<void> {
  const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
  if (child.pid !== undefined && isRunning()) {
    const descendants = await descendantsOf(child.pid).catch(() => []);
    child.kill('SIGKILL');
    for (const pid of descendants) sendSignal(pid, 'SIGKILL');
  }
  for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
}

export async function* pipeThrough(input: Records, { command, env }: Pipe, task: Task): Records {
  const { places, signal } = task.context;
  if (signal.aborted) throw cancelled();
  const [program = '', ...args] = typeof command === 'string' ? ['sh', '-c', command] : command;
  const name = quote([command].flat().join(' '));
  const child = spawn(program, args, {
    cwd: places.shippedFolder,
    env: { ...process.env, HEDDLE_PARTITION: String(task.partition), ...env },
  });
  await once(child, 'spawn').catch((error: unknown) => {
    const cause = describeSystemError(error);
    throw new HeddleError('BAD_FILE', `pipe cannot run ${name} on ${places.nodeId}: ${cause}.`);
  });
  const closed = new Promise((resolve) => child.once('close', resolve));
  let stderr = Buffer.alloc(0);
  child.stderr.on('data', (chunk: Buffer) => {
    stderr = Buffer.concat([stderr, chunk]).subarray(-STDERR_TAIL_BYTES);
  });
  child.stdin.on('error', () => undefined);
  const failures: unknown[] = [];
  const fail = (error: unknown): Promise<void> => {
    failures.push(error);
    return kill(child);
  };
  const abort = (): void => void fail(cancelled());
  signal.addEventListener('abort', abort);
  const fed = feed(input, child.stdin, task).catch(fail);
  try {
    await task.rest();
    const lines = new LineSplitter({
      name: `The output of ${name}`,
      remedy: 'Pass it through iconv.',
    });
    for await (const chunk of child.stdout) yield lines.push(chunk as Buffer);
    await closed;
    if (child.exitCode !== 0) {
      const end = child.signalCode ?? `status ${child.exitCode ?? ''}`;
      const said = stderr.length > 0 ? ` Its stderr ends:\n${stderr.toString().trimEnd()}` : '';
      throw new HeddleError(
        'INVALID_REQUEST',
        `The command ${name} of pipe ended with ${end}.${said}`,
      );
    }
    yield lines.end();
  } catch (error) {
    failures.push(error);
  } finally {
    signal.removeEventListener('abort', abort);
    await kill(child);
    await fed;
  }
  if (failures.length > 0) throw failures[0];
}
