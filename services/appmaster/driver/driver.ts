/** The shell around the driver's core: it turns calls into events, and carries effects out. */
import { type AmRmClient, type Container, NmClient } from '../../../client';
import { HeddleError, invariant } from '../../../lib/errors';
import { parseAttemptId } from '../../../lib/ids';
import type { Route } from '../../../lib/rpc/service';
import type { Executor } from '../allocator/messages';
import { log } from '../container';
import { CoreRunner, tryLaunch } from '../core-runner';
import { decodeEntry, encodeEntry, type JournalEntry } from '../job/journal-format';
import { type ExecutorLink, executorRoutes } from '../rpc/executor-service';
import type { Verdict } from '../tasks';
import { DriverCore } from './core/driver-core';
import {
  CANCELLED,
  type DriverEffects,
  type DriverEvent,
  type DriverSettings,
} from './core/events';
import type { ExecutorBounds, ExecutorLoss, ExecutorProfile, TaskSetSpec } from './core/specs';
import { NODE_NEWS, noticeOf, wantedIn } from './notices';
import type { RunningSet, TaskRunner } from './task-runner';

/** Another node will do, so one that does not answer is not waited for. */
const NODE_OUTAGE_MS = 500;

interface OpenLink {
  readonly send: ExecutorLink['send'];
  readonly end: () => void;
}

interface OpenSet {
  readonly resolve: (verdict: Verdict) => void;
  readonly reject: (error: unknown) => void;
}

export class Driver implements TaskRunner {
  readonly routes: readonly Route[] = executorRoutes((link) => this.serve(link));
  readonly failed: Promise<never>;
  private readonly core: DriverCore;
  private readonly runner: CoreRunner<DriverEvent>;
  private readonly nodes: NmClient;
  private readonly profiles = new Map<number, ExecutorProfile>();
  private readonly links = new Map<number, OpenLink>();
  private readonly sets = new Map<number, OpenSet>();
  private readonly nodeListeners: ((nodeId: string) => void)[] = [];
  private readonly lossListeners: ((loss: ExecutorLoss) => void)[] = [];
  private idsAreDurable = Promise.resolve();
  private lastSetId = 0;

  private constructor(
    private readonly rm: AmRmClient,
    settings: DriverSettings,
  ) {
    this.nodes = new NmClient(rm, { outageTimeoutMs: NODE_OUTAGE_MS });
    this.core = new DriverCore(settings, rm, this.effects());
    this.runner = new CoreRunner(rm, this.core);
    // Nothing finishes this runner, so its outcome can only be a crash.
    this.failed = this.runner.outcome as Promise<never>;
    this.failed.catch((error: unknown) => this.sets.forEach(({ reject }) => reject(error)));
    this.listenToCluster();
  }

  /** It reads what earlier attempts have journalled, and `restore` sees each entry, in order. */
  static async start(rm: AmRmClient, restore?: (entry: JournalEntry) => void): Promise<TaskRunner> {
    const { attempt } = parseAttemptId(rm.attemptId);
    let lastExecutorId = 0;
    for await (const { entries } of attempt > 1 ? rm.journal.read() : []) {
      for (const entry of entries.map(decodeEntry)) {
        if (entry?.kind === 'executor-ids') lastExecutorId = entry.last;
        else if (entry) restore?.(entry);
      }
    }
    return new Driver(rm, { attempt, lastExecutorId });
  }

  get executorCount(): number {
    return this.links.size;
  }

  addProfile(profile: ExecutorProfile): void {
    this.profiles.set(profile.id, profile);
    this.runner.handle({ kind: 'addProfile', profile });
  }

  setBounds(profileId: number, bounds: ExecutorBounds): void {
    this.runner.handle({ kind: 'bounds', profileId, bounds });
  }

  retireProfile(profileId: number): void {
    this.runner.handle({ kind: 'endProfile', profileId, verdict: CANCELLED });
  }

  run(given: TaskSetSpec): RunningSet {
    const { core, runner, sets } = this;
    const { profileId } = given;
    const setId = ++this.lastSetId;
    const done = new Promise<Verdict>((resolve, reject) => sets.set(setId, { resolve, reject }));
    // `failed` reports a crash, also to a caller that does not wait for this set.
    done.catch(() => undefined);
    // A cancellation from inside a callback reaches the core only after the present event.
    const onResult: TaskSetSpec['onResult'] = (result, extras) => {
      if (sets.has(setId)) given.onResult(result, extras);
    };
    if (runner.hasCrashed) this.failed.catch((error: unknown) => sets.get(setId)?.reject(error));
    runner.handle({ kind: 'run', setId, spec: { ...given, onResult } });
    return {
      done,
      get running() {
        return core.executorsAtWorkOn(profileId, setId);
      },
      cancel: () => {
        this.endSet(setId, CANCELLED);
        runner.handle({ kind: 'cancel', profileId, setId });
      },
    };
  }

  setPaused(paused: boolean): void {
    this.runner.handle({ kind: 'pause', paused });
  }

  leaveNode(nodeId: string): void {
    this.runner.handle({ kind: 'leaveNode', nodeId });
  }

  onNodeLost(listener: (nodeId: string) => void): void {
    this.nodeListeners.push(listener);
  }

  onExecutorLost(listener: (loss: ExecutorLoss) => void): void {
    this.lossListeners.push(listener);
  }

  crash(error: unknown): void {
    this.runner.crash(error);
  }

  async close(): Promise<void> {
    this.runner.handle({ kind: 'close' });
    await this.idsAreDurable;
  }

  private listenToCluster(): void {
    const { rm, runner } = this;
    rm.onRefusal(({ priority }, error) => this.failProfile(priority, error.message));
    rm.onAllocation((allocation) => runner.handle({ kind: 'allocation', ...allocation }));
    rm.onPreemption((message) => {
      const wanted = wantedIn(message);
      log(`The cluster wants ${wanted.length} containers back.`);
      runner.handle({ kind: 'preemption', wanted });
    });
    rm.onNodeUpdates((updates) => {
      for (const { nodeId, type } of updates) log(`Node ${nodeId} is ${NODE_NEWS[type]}.`);
      runner.handle({ kind: 'nodes', notices: updates.map(noticeOf) });
      for (const { nodeId, type } of updates) {
        if (type === 'NODE_UNUSABLE') this.nodeListeners.forEach((listener) => listener(nodeId));
      }
    });
  }

  /** Serves one executor until it is dismissed or its stream breaks. */
  private serve({ executorId, updates, send }: ExecutorLink): Promise<void> {
    const { links, runner } = this;
    if (links.has(executorId)) {
      throw new HeddleError('TOKEN_USED', `Executor ${executorId} is already connected.`);
    }
    return new Promise((end) => {
      const link = { send, end };
      links.set(executorId, link);
      runner.handle({ kind: 'connected', executorId });
      const receive = async (): Promise<void> => {
        for await (const update of updates) runner.handle({ kind: 'update', executorId, update });
      };
      const ended = (): void => {
        if (links.get(executorId) === link) runner.handle({ kind: 'disconnected', executorId });
      };
      receive().then(ended, ended);
    });
  }

  private effects(): DriverEffects {
    const { rm, links } = this;
    const crash = (error: unknown): void => this.crash(error);
    return {
      log,
      executorIdsUsed: (last) => {
        this.idsAreDurable = rm.journal.append([encodeEntry({ kind: 'executor-ids', last })]);
        this.idsAreDurable.catch(crash);
      },
      launch: (executor) => void this.launch(executor).catch(crash),
      send: (executorId, orders) => links.get(executorId)?.send(orders),
      dismiss: (executorId) => {
        links.get(executorId)?.end();
        links.delete(executorId);
      },
      executorLost: (loss) => this.lossListeners.forEach((listener) => listener(loss)),
      setEnded: (setId, verdict) => this.endSet(setId, verdict),
    };
  }

  private endSet(setId: number, verdict: Verdict): void {
    this.sets.get(setId)?.resolve(verdict);
    this.sets.delete(setId);
  }

  private failProfile(profileId: number, diagnostics: string): void {
    const verdict = { succeeded: false, diagnostics };
    this.runner.handle({ kind: 'endProfile', profileId, verdict });
  }

  private async launch(executor: Executor): Promise<void> {
    const profile = this.profiles.get(executor.profileId);
    invariant(profile, "an executor's profile has been added");
    // So that no later attempt can give this id to another executor.
    await this.idsAreDurable;
    const context = profile.launchContextOf(executor.id);
    const failure = await tryLaunch(this.nodes, executor.container as Container, context);
    if (failure?.isFinal)
      this.failProfile(profile.id, `No executor can be launched. ${failure.why}`);
    if (failure) this.runner.handle({ kind: 'launchFailed', executor, why: failure.why });
    else this.runner.handle({ kind: 'launched', executor });
  }
}
