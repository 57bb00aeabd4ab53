/**
 * Starts programs from one long-lived `sh`. Forking Node.js for each would cost several times as
 * much, and would stall the executor meanwhile.
 */
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { HeddleError, invariant } from '../../../lib/errors';

export const CANNOT_EXECUTE = 126;
export const NOT_FOUND = 127;

export interface Launch {
  /** The program's name must not start with a dash, which some shells take for an option. */
  readonly command: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
  readonly folder: string;
  readonly stdoutPath: string;
  readonly stderrPath: string;
}

/** Between single quotes every byte but the quote stands for itself. */
function quoted(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/**
 * `exec` finds only real programs, never a built-in or a function. The subshell runs in the
 * foreground, since one in the background would ignore SIGINT and SIGQUIT.
 */
function script({ command, variables, folder, stdoutPath, stderrPath }: Launch): string {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${quoted(value)}`);
  return (
    `(exec </dev/null >${quoted(stdoutPath)} 2>${quoted(stderrPath)}; ` +
    `cd ${quoted(folder)} || exit ${NOT_FOUND}; unset OLDPWD; export ${assignments.join(' ')}; ` +
    `exec ${command.map(quoted).join(' ')}); echo $?\n`
  );
}

export class Launcher {
  /** Rejects if the shell dies, after which nothing can be run. */
  readonly failed: Promise<never>;
  private readonly shell: ChildProcessByStdio<Writable, Readable, null>;
  private ended: ((exitStatus: number) => void) | undefined;

  constructor(environment: NodeJS.ProcessEnv) {
    this.shell = spawn('/bin/sh', [], { env: environment, stdio: ['pipe', 'pipe', 'ignore'] });
    this.failed = new Promise((_, reject) => {
      this.shell.on('error', reject);
      this.shell.on('exit', (code, signal) => {
        this.ended = undefined;
        const how = signal ?? `status ${code ?? 0}`;
        reject(new HeddleError('INTERNAL', `The shell that starts tasks ended with ${how}.`));
      });
    });
    // A write fails only when the shell has died, which `failed` reports.
    this.shell.stdin.on('error', () => undefined);
    // Each `echo` is one small write, and the next comes only after another `run`.
    this.shell.stdout.on('data', (line: Buffer) => {
      const { ended } = this;
      this.ended = undefined;
      ended?.(Number(line.toString('latin1')));
    });
  }

  /** The parent of each task. */
  get pid(): number | undefined {
    return this.shell.pid;
  }

  get wasTerminated(): boolean {
    return this.shell.signalCode === 'SIGTERM';
  }

  get isBusy(): boolean {
    return this.ended !== undefined;
  }

  /** Resolves with the exit code, or 128 + n for signal n. */
  run(launch: Launch): Promise<number> {
    invariant(!this.ended, 'a launcher runs one program at a time');
    return new Promise((resolve) => {
      this.ended = resolve;
      this.shell.stdin.write(script(launch));
    });
  }
}
