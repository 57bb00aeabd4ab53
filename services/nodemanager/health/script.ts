/** Runs one health script, and judges it as YARN does. */
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { errorCode } from '../../../lib/errors';
import { sendSignal } from '../../../lib/processes';
import { describeSystemError } from '../../../lib/text-file';
import { formatDuration } from '../../../lib/units';

const LONGEST_COMPLAINT = 400;
/** How long output is awaited after the exit: something that it started may hold the pipe open. */
const LAST_OUTPUT_MS = 1000;

export interface ScriptResult {
  /** Why the node is unhealthy, if it is. */
  readonly problem?: string;
  /** How it ended, if not with status 0. That says nothing about the node. */
  readonly ignoredEnding?: string;
}

/** Keeps the start of the lines that begin with ERROR, however much else is printed. */
class ErrorLines {
  text = '';
  private line = '';

  add(output: string): void {
    output.split('\n').forEach((piece, index) => {
      if (index > 0) this.endLine();
      this.line += piece.slice(0, LONGEST_COMPLAINT - this.line.length);
    });
  }

  endLine(): void {
    if (/^\ufeff?ERROR/.test(this.line)) {
      const line = this.line.replace(/\p{Cc}+/gu, ' ').trim();
      this.text = `${this.text} ${line}`.trim().slice(0, LONGEST_COMPLAINT).toWellFormed();
    }
    this.line = '';
  }
}

function cannotRun(program: string, error: unknown): ScriptResult {
  const cause =
    errorCode(error) === 'ENOENT' && existsSync(program)
      ? 'the interpreter on its first line is missing, or that line ends in CRLF'
      : describeSystemError(error);
  return { problem: `The health script ${program} cannot be run: ${cause}.` };
}

function run(
  [program = '', ...args]: readonly string[],
  timeoutMs: number,
  signal: AbortSignal,
  resolve: (result: ScriptResult) => void,
): void {
  const child = spawn(program, args, { detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
  child.on('error', (error) => resolve(cannotRun(program, error)));
  const { pid } = child;
  if (pid === undefined) return;
  const errors = new ErrorLines();
  child.stdout.setEncoding('utf8').on('data', (text: string) => errors.add(text));

  const finish = (result: ScriptResult): void => {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
    child.stdout.destroy();
    resolve(result);
  };
  const giveUp = (): void => {
    // Only while its leader has not been reaped is the group's number surely still its own.
    if (child.exitCode === null && child.signalCode === null) sendSignal(-pid, 'SIGKILL');
    const patience = formatDuration(timeoutMs);
    finish({ problem: `The health script ${program} did not finish in ${patience}.` });
  };
  const judge = (): void => {
    errors.endLine();
    if (child.exitCode !== 0) {
      finish({ ignoredEnding: child.signalCode ?? `status ${String(child.exitCode)}` });
    } else if (errors.text === '') finish({});
    else finish({ problem: `The health script ${program} says: ${errors.text}` });
  };
  let timer = setTimeout(giveUp, timeoutMs);
  signal.addEventListener('abort', giveUp);
  child.once('exit', () => {
    clearTimeout(timer);
    timer = setTimeout(judge, LAST_OUTPUT_MS);
  });
  child.once('close', judge);
}

/** Never rejects. Aborting ends the script, and the result then means nothing. */
export function runHealthScript(
  command: readonly string[],
  timeoutMs: number,
  signal: AbortSignal,
): Promise<ScriptResult> {
  return new Promise<ScriptResult>((resolve) => run(command, timeoutMs, signal, resolve)).catch(
    (error: unknown) => cannotRun(command[0] ?? '', error),
  );
}
