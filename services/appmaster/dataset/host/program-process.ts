/**
 * The program as its driver sees it. It has a process of its own, so that nothing it does can hold
 * up heartbeats or tasks, and so that all it prints is seen, whoever prints it.
 */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { sleep } from '../../../../lib/async';
import { sizeToTryMb } from '../../../../lib/resources';
import { formatSize } from '../../../../lib/units';
import type { Verdict } from '../../tasks';
import type { FromProgram, ToProgram } from './messages';
import { type DatasetPlan, RUNNER_FILE, workFile } from './plan';

/** The rest is for young objects, and for results on their way in. */
const HEAP_SHARE = 0.75;
/** A process that the program left behind may keep its output open. */
const LAST_OUTPUT_MS = 500;
/** Of results that the program has not taken yet. */
const BACKLOG_BYTES = 16 * 1024 * 1024;
/** V8's report on a full heap is forty lines about V8, and none about the program. */
const HEAP_REPORT = '\n<--- Last few GCs --->';
const LONGEST_HEAP_REPORT = 32 * 1024;

export interface ProgramEvents {
  message(message: Exclude<FromProgram, { kind: 'failed' }>): void;
  output(stream: 'stdout' | 'stderr', bytes: Buffer): void;
  /** Whether it is taking results more slowly than they come. */
  lagging(isLagging: boolean): void;
}

export function driverMemoryAdvice(driverMemoryMb: number): string {
  return `Try --driver-memory ${sizeToTryMb(driverMemoryMb, driverMemoryMb)}m.`;
}

export class ProgramProcess {
  /** Resolves after its last output. */
  readonly ended: Promise<Verdict>;
  private readonly child: ChildProcess;
  private summary: string | undefined;
  /** Stderr from the start of what may be a heap report. */
  private heldBack: Buffer | undefined;
  private backlogBytes = 0;
  private hasExited = false;

  constructor(
    private readonly plan: DatasetPlan,
    private readonly events: ProgramEvents,
  ) {
    const heapMb = Math.ceil(plan.driverMemoryMb * HEAP_SHARE);
    this.child = fork(workFile(RUNNER_FILE), {
      execArgv: [
        '--enable-source-maps',
        `--max-old-space-size=${heapMb}`,
        '--max-semi-space-size=8',
      ],
      env: { ...process.env, HEDDLE_TOKEN_FILE: undefined },
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
      serialization: 'advanced',
    });
    this.child.stdout?.on('data', (bytes: Buffer) => events.output('stdout', bytes));
    this.child.stderr?.on('data', (bytes: Buffer) => this.takeStderr(bytes));
    this.child.on('message', (message: FromProgram) => {
      if (message.kind === 'failed') this.summary = message.summary;
      else events.message(message);
    });
    this.ended = this.waitForEnd();
  }

  send(message: ToProgram): void {
    const bytes = message.kind === 'result' ? message.value.length : 0;
    this.addToBacklog(bytes);
    // It fails only if the program has gone, which `ended` reports.
    this.child.send(message, () => this.addToBacklog(-bytes));
  }

  /** Meanwhile the program waits in its next write. */
  pauseOutput(isPaused: boolean): void {
    for (const stream of [this.child.stdout, this.child.stderr]) {
      if (isPaused && !this.hasExited) stream?.pause();
      else stream?.resume();
    }
  }

  private addToBacklog(bytes: number): void {
    const wasLagging = this.backlogBytes >= BACKLOG_BYTES;
    this.backlogBytes += bytes;
    if (this.backlogBytes >= BACKLOG_BYTES !== wasLagging) this.events.lagging(!wasLagging);
  }

  private takeStderr(bytes: Buffer): void {
    const start = this.heldBack ? 0 : bytes.indexOf(HEAP_REPORT);
    if (start !== 0) this.events.output('stderr', start < 0 ? bytes : bytes.subarray(0, start));
    if (start < 0) return;
    this.heldBack = Buffer.concat([this.heldBack ?? Buffer.alloc(0), bytes.subarray(start)]);
    if (this.heldBack.length > LONGEST_HEAP_REPORT) this.release();
  }

  private release(): void {
    if (this.heldBack) this.events.output('stderr', this.heldBack);
    this.heldBack = undefined;
  }

  private async waitForEnd(): Promise<Verdict> {
    const { child } = this;
    const closed = new Promise((resolve) => child.once('close', resolve));
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals | null];
    this.hasExited = true;
    this.pauseOutput(false);
    await Promise.race([closed, sleep(LAST_OUTPUT_MS)]);
    child.stdout?.destroy();
    child.stderr?.destroy();
    if (signal === null) this.release();
    return { succeeded: code === 0, diagnostics: code === 0 ? '' : this.explain(code, signal) };
  }

  private explain(code: number | null, signal: NodeJS.Signals | null): string {
    const { driverMemoryMb } = this.plan;
    const advice = driverMemoryAdvice(driverMemoryMb);
    if (this.heldBack) {
      return `The program ran out of memory: it needs more than ${formatSize(driverMemoryMb)}. ${advice}`;
    }
    if (signal === 'SIGKILL') return `The program was killed, perhaps for its memory. ${advice}`;
    if (signal) return `The program was ended by ${signal}.`;
    return this.summary ?? `The program exited with status ${code ?? 0}.`;
  }
}
