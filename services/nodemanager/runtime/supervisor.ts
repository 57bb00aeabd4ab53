/** Sees one container's processes through, from the launch until the last of them is gone. */
import { Doorbell, sleep } from '../../../lib/async';
import { messageOf } from '../../../lib/errors';
import { ExitStatus } from '../../../lib/exit-status';
import type { Logger } from '../../../lib/logger';
import { isAlive, type ProcessFacts } from '../../../lib/processes';
import type { ContainerRecord, Outcome } from '../core/container';
import type { RuntimeEvents } from '../core/effects';
import type { ContainerPaths } from './environment';
import { ProcessTree } from './process-tree';
import { adoptWrapper, readOutcome, type Wrapper } from './wrapper';

const FIRST_POLL_MS = 2;
const LONGEST_POLL_MS = 250;
/** A process that survives SIGKILL for this long is worth an operator's attention. */
const STUCK_AFTER_MS = 10_000;

const NEVER_STARTED: Outcome = {
  exitStatus: ExitStatus.ABORTED,
  diagnostics: 'The NodeManager stopped before the program had started.',
};

export class Supervisor {
  private readonly stopping = new AbortController();
  /** Rings when the wrapper ends, a kill is asked for, or the NodeManager leaves. */
  private readonly bell = new Doorbell();
  private wrapper: Wrapper | undefined;
  private tree: ProcessTree | undefined;
  private wrapperEnd: { readonly status: number | undefined } | undefined;
  private killAtMs = Infinity;
  private left = false;

  constructor(
    private readonly record: ContainerRecord,
    private readonly paths: ContainerPaths,
    private readonly events: RuntimeEvents,
    private readonly logger: Logger,
  ) {}

  /** `start` must give up soon after its signal aborts. */
  async launch(start: (signal: AbortSignal) => Promise<Wrapper>): Promise<void> {
    let wrapper: Wrapper;
    try {
      wrapper = await start(this.stopping.signal);
    } catch (error) {
      this.endUnstarted({ exitStatus: ExitStatus.INVALID, diagnostics: messageOf(error) });
      return;
    }
    this.events.spawned(this.record.containerId, wrapper.handle);
    await this.supervise(wrapper, true);
  }

  async adopt(): Promise<void> {
    const handle = this.record.process;
    // Also puts the first event after the return to the core, which asked for this.
    const alive = await (handle && isAlive(handle.pid, handle.startTime).catch(() => true));
    if (!handle) {
      this.endUnstarted(NEVER_STARTED);
      return;
    }
    if (alive) this.events.started(this.record.containerId);
    else this.wrapperEnd = { status: undefined };
    await this.supervise(adoptWrapper(handle), alive === true);
  }

  release(): void {
    this.wrapper?.release();
    queueMicrotask(() => this.events.started(this.record.containerId));
  }

  kill(graceMs: number): void {
    this.killAtMs = Math.min(this.killAtMs, performance.now() + graceMs);
    this.stopping.abort();
    this.bell.ring();
  }

  async signal(signal: NodeJS.Signals): Promise<void> {
    // Just after its release, the wrapper may not have forked yet.
    while (this.tree && !this.wrapperEnd && !this.left) {
      if (await this.tree.signalProgram(signal)) return;
      await sleep(FIRST_POLL_MS);
    }
  }

  /** Stops watching, and leaves the processes to the next NodeManager. */
  leave(): void {
    this.left = true;
    this.stopping.abort();
    this.bell.ring();
  }

  private endUnstarted(outcome: Outcome): void {
    if (this.left) return;
    this.events.exited(this.record.containerId, outcome);
    this.events.gone(this.record.containerId);
  }

  private async supervise(wrapper: Wrapper, ownsGroup: boolean): Promise<void> {
    const { containerId, killGraceMs } = this.record;
    const tree = new ProcessTree(wrapper.handle, `HEDDLE_WORK_DIR=${this.paths.work}`, ownsGroup);
    this.wrapper = wrapper;
    this.tree = tree;
    void wrapper.ended.then((status) => {
      this.wrapperEnd = { status };
      this.bell.ring();
    });
    while (!this.wrapperEnd && !this.stopping.signal.aborted) await this.bell.wait();
    // Without an end, this is a kill, whose outcome the core has already.
    if (this.wrapperEnd && !this.left) {
      this.events.exited(containerId, await readOutcome(this.paths, this.wrapperEnd.status));
    }
    this.killAtMs = Math.min(this.killAtMs, performance.now() + killGraceMs);
    const gone = await this.endProcesses(tree);
    // Ends the tries of `signal`: a detached wrapper's end may never be heard of.
    this.tree = undefined;
    wrapper.detach();
    if (gone) this.events.gone(containerId);
  }

  /** SIGTERM, the grace, then SIGKILL for as long as it takes. False if the NodeManager left. */
  private async endProcesses(tree: ProcessTree): Promise<boolean> {
    let sent: NodeJS.Signals | undefined;
    let pauseMs = FIRST_POLL_MS;
    let warned = false;
    while (!this.left) {
      const found = await this.look(tree);
      if (found?.length === 0) {
        // For any that forks and ends too quickly to be listed.
        tree.signalAll([], 'SIGKILL');
        return true;
      }
      const graceLeftMs = this.killAtMs - performance.now();
      const signal = graceLeftMs > 0 ? 'SIGTERM' : 'SIGKILL';
      if (signal !== sent) pauseMs = FIRST_POLL_MS;
      if (signal !== sent || signal === 'SIGKILL') tree.signalAll(found ?? [], signal);
      sent = signal;
      if (graceLeftMs < -STUCK_AFTER_MS && !warned) {
        warned = true;
        this.logger.warn(
          { containerId: this.record.containerId, pids: found?.map((facts) => facts.pid) },
          'Processes have survived SIGKILL; their room stays booked until they are gone',
        );
      }
      const timeoutMs = graceLeftMs > 0 ? Math.min(pauseMs, graceLeftMs) : pauseMs;
      await this.bell.wait({ timeoutMs });
      pauseMs = Math.min(pauseMs * 2, LONGEST_POLL_MS);
    }
    return false;
  }

  private async look(tree: ProcessTree): Promise<ProcessFacts[] | undefined> {
    try {
      return await tree.find();
    } catch (error) {
      this.logger.warn({ err: error }, 'Could not list the processes');
      return undefined;
    }
  }
}
