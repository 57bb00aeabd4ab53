/** One daemon of a local cluster, kept running. */
import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, renameSync, statSync } from 'node:fs';
import type { Stream } from 'node:stream';
import { sleep } from '../../lib/async';
import { HeddleError, messageOf } from '../../lib/errors';
import { distPath } from '../../lib/package';
import type { Order, Ready, Report } from '../daemon/supervision';

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 5000;
/** After running for this long, a daemon's earlier deaths no longer slow its restart. */
const STEADY_MS = 10_000;
const MOST_FAILED_STARTS = 5;
/** For a start, and for a stop, before the process is killed. */
const PATIENCE_MS = 60_000;
const ROTATE_LOG_BYTES = 16 * 1024 * 1024;

export interface DaemonSpec {
  readonly role: Ready['role'];
  readonly name: string;
  readonly logFile: string;
  /** Kept open in the daemon, so that the other end learns when it is gone. */
  readonly lifeline: Stream | undefined;
  /** Asked at each start. */
  flags(): readonly string[];
  /** It has a new process. */
  onSpawn(): void;
  onReady(ready: Ready): Promise<void>;
  say(message: string): void;
}

/** How one process of a daemon went. */
interface Life {
  readyAtMs?: number;
  emptied?: boolean;
  failure?: string;
}

function openLog(path: string): number {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size > ROTATE_LOG_BYTES) renameSync(path, `${path}.1`);
  return openSync(path, 'a', 0o600);
}

export class SupervisedDaemon {
  /** Rejects if the very first start fails, which is never tried again. */
  readonly ready: Promise<void>;
  /** Resolves after `stop`, or with the reason for giving up. */
  readonly ended: Promise<HeddleError | undefined>;
  nodeId: string | undefined;

  private child: ChildProcess | undefined;
  private life: Life = {};
  private joinToken: string | undefined;
  private hasBeenReady = false;
  private becomeReady = (): void => undefined;
  private readonly stopping = new AbortController();

  constructor(readonly spec: DaemonSpec) {
    const ready = new Promise<undefined>((resolve) => {
      this.becomeReady = () => resolve(undefined);
    });
    this.ended = this.keepRunning();
    this.ready = Promise.race([ready, this.ended]).then((failure) => {
      if (failure) throw failure;
    });
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  join(joinToken: string): void {
    this.joinToken = joinToken;
    this.send({ kind: 'join', joinToken });
  }

  /** A daemon that someone has frozen could not obey, or answer one that is stopping. */
  thaw(): void {
    this.child?.kill('SIGCONT');
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.dismiss(this.ended);
    if (this.spec.role !== 'nodemanager' || !this.hasBeenReady || this.life.emptied) return;
    // Containers outlive their NodeManager, and only another in the same folder can find them.
    const { emptied } = await this.dismiss(this.live());
    if (!emptied) this.spec.say(`Containers of ${this.spec.name} may still be running.`);
  }

  private async dismiss<Result>(end: Promise<Result>): Promise<Result> {
    this.send({ kind: 'stop' });
    const timer = setTimeout(() => this.child?.kill('SIGKILL'), PATIENCE_MS);
    return end.finally(() => clearTimeout(timer));
  }

  private send(order: Order): void {
    // An order that is lost with its process is made up for when that process's end is seen.
    if (this.child?.connected) this.child.send(order, () => undefined);
  }

  private async keepRunning(): Promise<HeddleError | undefined> {
    const { name } = this.spec;
    const { signal } = this.stopping;
    let failedStarts = 0;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      const { readyAtMs, failure = '' } = await this.live();
      if (signal.aborted) return undefined;
      if (!this.hasBeenReady) {
        return new HeddleError('CANNOT_START', `${name} could not start. ${failure}`);
      }
      failedStarts = readyAtMs === undefined ? failedStarts + 1 : 0;
      if (failedStarts === MOST_FAILED_STARTS) {
        const verdict = `Gave up on ${name}, which failed to start ${failedStarts} times in a row.`;
        return new HeddleError('CANNOT_START', `${verdict} ${failure}`);
      }
      if (performance.now() - (readyAtMs ?? Infinity) > STEADY_MS) pauseMs = FIRST_PAUSE_MS;
      this.spec.say(`Restarting ${name}. ${failure}`);
      try {
        await sleep(pauseMs, signal);
      } catch {
        return undefined;
      }
    }
  }

  /** Runs one process to its end. */
  private async live(): Promise<Life> {
    const life: Life = (this.life = {});
    let timer: NodeJS.Timeout | undefined;
    try {
      const child = (this.child = this.launch());
      child.on('message', (report: Report) => this.receive(report, life));
      if (this.joinToken !== undefined) this.send({ kind: 'join', joinToken: this.joinToken });
      queueMicrotask(() => this.spec.onSpawn());
      timer = setTimeout(() => {
        if (this.hasBeenReady) return;
        life.failure = `It was not ready in time. Its log is ${this.spec.logFile}.`;
        child.kill('SIGKILL');
      }, PATIENCE_MS);
      const ending = await new Promise<string>((resolve, reject) => {
        child.on('error', reject);
        child.once('close', (status, signal) => resolve(signal ?? `status ${String(status)}`));
      });
      life.failure ??= `It ended with ${ending}. Its log is ${this.spec.logFile}.`;
    } catch (error) {
      life.failure = `${messageOf(error)}.`;
    }
    clearTimeout(timer);
    this.child = undefined;
    return life;
  }

  private launch(): ChildProcess {
    const { role, logFile, lifeline = 'ignore' } = this.spec;
    const log = openLog(logFile);
    try {
      const args = [distPath('heddle.js'), role, '--supervised', ...this.spec.flags()];
      // In a session of its own, Ctrl-C does not reach it, so the daemons can be stopped in order.
      return spawn(process.execPath, args, {
        stdio: ['ignore', log, log, 'ipc', lifeline],
        detached: true,
      });
    } finally {
      closeSync(log);
    }
  }

  private receive(report: Report, life: Life): void {
    if (report.kind === 'failed') life.failure = report.message;
    else if (report.kind === 'emptied') life.emptied = true;
    else {
      life.readyAtMs = performance.now();
      if (report.role === 'nodemanager') this.nodeId = report.nodeId;
      const isBack = this.hasBeenReady && !this.stopping.signal.aborted;
      this.hasBeenReady = true;
      void this.spec.onReady(report).then(() => {
        if (isBack) this.spec.say(`${this.spec.name} is back.`);
        this.becomeReady();
      });
    }
  }
}
