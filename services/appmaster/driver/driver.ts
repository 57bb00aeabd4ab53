/** The shell around the driver's core: it turns calls into events, and carries effects out. */
import { type AmRmClient, type Container, NmClient } from '../../../client';
import { Alarm } from '../../../lib/async';
import { hasReason, HeddleError, messageOf } from '../../../lib/errors';
import type { ContainerLaunchContext } from '../../../lib/protocol/launch-context';
import type { Resource } from '../../../lib/resources';
import type { Executor } from '../allocator/allocator';
import { log } from '../container';
import { decodeEntry } from '../job/journal-format';
import type { ExecutorLink } from '../rpc/executor-service';
import {
  DriverCore,
  type DriverEffects,
  type DriverEvent,
  type DriverSettings,
} from './core/driver-core';
import type { Verdict } from './core/task-set';
import { JournalWriter } from './journal-writer';

/** Another node will do, so one that does not answer is not waited for. */
const NODE_OUTAGE_MS = 500;

export interface DriverOptions extends DriverSettings {
  readonly executorSize: Resource;
  readonly launchContextOf: (executorId: number) => ContainerLaunchContext;
}

interface OpenLink {
  readonly send: ExecutorLink['send'];
  readonly end: () => void;
}

export class Driver {
  private readonly core: DriverCore;
  private readonly nodes: NmClient;
  private readonly journal: JournalWriter;
  private readonly links = new Map<number, OpenLink>();
  private readonly alarm = new Alarm(() => this.handle({ kind: 'tick' }));
  private readonly events: DriverEvent[] = [];
  private readonly outcome: Promise<Verdict>;
  private finish: (verdict: Verdict) => void = () => undefined;
  private crash: (error: unknown) => void = () => undefined;

  constructor(
    private readonly rm: AmRmClient,
    private readonly options: DriverOptions,
  ) {
    this.outcome = new Promise((resolve, reject) => {
      this.finish = resolve;
      this.crash = reject;
    });
    this.nodes = new NmClient(rm, { outageTimeoutMs: NODE_OUTAGE_MS });
    this.journal = new JournalWriter((entries) => rm.journal.append(entries), {
      lagging: (isLagging) => this.handle({ kind: 'journal', isLagging }),
      failed: (error) => this.crash(error),
    });
    this.core = new DriverCore(options, this.effects());
  }

  /** Resolves once every result is durable. If it rejects, the next attempt can carry on. */
  async run(): Promise<Verdict> {
    await this.recover();
    void this.rm.failed.then(this.crash);
    this.rm.onRefusal((_, error) => this.handle({ kind: 'abort', why: error.message }));
    this.rm.onAllocation(({ granted, completed }) => {
      const accepted = granted.filter(({ id }) => this.rm.accept(id) !== undefined);
      this.handle({ kind: 'allocation', granted: accepted, completed });
    });
    this.handle({ kind: 'start' });
    const verdict = await this.outcome;
    for (const link of this.links.values()) link.end();
    await this.journal.flush();
    return verdict;
  }

  /** Serves one executor until it is dismissed or its stream breaks. */
  readonly serve = ({ executorId, updates, send }: ExecutorLink): Promise<void> => {
    if (this.links.has(executorId)) {
      throw new HeddleError('TOKEN_USED', `Executor ${executorId} is already connected.`);
    }
    return new Promise((end) => {
      const link = { send, end };
      this.links.set(executorId, link);
      this.handle({ kind: 'connected', executorId });
      const receive = async (): Promise<void> => {
        for await (const update of updates) this.handle({ kind: 'update', executorId, update });
      };
      const ended = (): void => {
        if (this.links.get(executorId) === link) this.handle({ kind: 'disconnected', executorId });
      };
      receive().then(ended, ended);
    });
  };

  private async recover(): Promise<void> {
    const { stage, source } = this.options;
    let announced = false;
    let committed = 0;
    for await (const { entries } of this.rm.journal.read()) {
      for (const entry of entries.map(decodeEntry)) {
        if (entry?.stage !== stage) continue;
        if (entry.kind === 'stage') announced = true;
        else {
          this.core.restore(entry);
          committed++;
        }
      }
    }
    log(`${this.rm.attemptId} has ${source.count} tasks, of which ${committed} are committed.`);
    if (!announced) this.journal.write({ kind: 'stage', stage, taskCount: source.count });
  }

  /** An event that an effect raises waits until the core has finished with the present one. */
  private handle(event: DriverEvent): void {
    if (this.events.push(event) > 1) return;
    try {
      for (const next of this.events) this.core.handle(next, performance.now());
    } catch (error) {
      this.crash(error);
    }
    this.events.length = 0;
    this.rm.setProgress(this.core.progress);
    this.alarm.set(this.core.nextDeadlineMs, performance.now());
  }

  private effects(): DriverEffects {
    const { rm, links } = this;
    return {
      addRequests: (count) => void rm.addRequest({ resource: this.options.executorSize, count }),
      cancelRequests: (count) => this.cancelRequests(count),
      release: (containerId) => rm.release(containerId),
      launch: (executor) => void this.launch(executor),
      excludeNode: (nodeId, excluded) =>
        rm.updateBlacklist(excluded ? [nodeId] : [], excluded ? [] : [nodeId]),
      send: (executorId, tasks) => links.get(executorId)?.send(tasks),
      dismiss: (executorId) => {
        links.get(executorId)?.end();
        links.delete(executorId);
      },
      commit: (result) => this.journal.write(result),
      finish: (verdict) => this.finish(verdict),
      log,
    };
  }

  private cancelRequests(count: number): void {
    let left = count;
    for (const request of this.rm.pendingRequests().reverse()) {
      if (left === 0) return;
      const withdrawn = Math.min(left, request.count);
      this.rm.removeRequest(request.id, withdrawn);
      left -= withdrawn;
    }
  }

  private async launch(executor: Executor): Promise<void> {
    try {
      const context = this.options.launchContextOf(executor.id);
      await this.nodes.start(executor.container as Container, context);
      this.handle({ kind: 'launched', executor });
    } catch (error) {
      const why = messageOf(error);
      if (hasReason(error, 'INVALID_REQUEST', 'TOO_LARGE')) {
        this.handle({ kind: 'abort', why: `No executor can be launched. ${why}` });
      } else this.handle({ kind: 'launchFailed', executor, why });
    }
  }
}
