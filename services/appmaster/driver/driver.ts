/** The shell around the driver's core: it turns calls into events, and carries effects out. */
import {
  type AmRmClient,
  type Container,
  NmClient,
  type NodeUpdate,
  type PreemptionMessage,
} from '../../../client';
import { HeddleError } from '../../../lib/errors';
import type { ContainerLaunchContext } from '../../../lib/protocol/launch-context';
import type { Executor } from '../allocator/allocator';
import { log } from '../container';
import { CoreRunner, tryLaunch } from '../core-runner';
import { decodeEntry } from '../job/journal-format';
import type { ExecutorLink } from '../rpc/executor-service';
import type { Verdict } from '../tasks';
import {
  DriverCore,
  type DriverEffects,
  type DriverEvent,
  type DriverSettings,
} from './core/driver-core';
import type { NodeNotice, WantedContainer } from './core/preemption';
import { JournalWriter } from './journal-writer';

/** Another node will do, so one that does not answer is not waited for. */
const NODE_OUTAGE_MS = 500;

export interface DriverOptions extends DriverSettings {
  readonly launchContextOf: (executorId: number) => ContainerLaunchContext;
}

interface OpenLink {
  readonly send: ExecutorLink['send'];
  readonly end: () => void;
}

function wantedIn({ strictContract, contract }: PreemptionMessage): WantedContainer[] {
  return [strictContract, contract].flatMap((containers) =>
    containers.map(({ containerId, killAtMs }) => ({
      containerId,
      negotiable: containers === contract,
      killInMs: killAtMs - Date.now(),
    })),
  );
}

const NODE_NEWS = {
  NODE_USABLE: 'usable',
  NODE_UNUSABLE: 'unusable',
  NODE_DECOMMISSIONING: 'draining',
};

function noticeOf({ nodeId, type, deadlineMs }: NodeUpdate): NodeNotice {
  if (type === 'NODE_USABLE') return { nodeId, killInMs: undefined };
  return { nodeId, killInMs: type === 'NODE_UNUSABLE' ? 0 : (deadlineMs || Infinity) - Date.now() };
}

export class Driver {
  private readonly core: DriverCore;
  private readonly nodes: NmClient;
  private readonly journal: JournalWriter;
  private readonly links = new Map<number, OpenLink>();
  private readonly runner: CoreRunner<DriverEvent>;

  constructor(
    private readonly rm: AmRmClient,
    private readonly options: DriverOptions,
  ) {
    this.nodes = new NmClient(rm, { outageTimeoutMs: NODE_OUTAGE_MS });
    this.journal = new JournalWriter((entries) => rm.journal.append(entries), {
      lagging: (isLagging) => this.handle({ kind: 'journal', isLagging }),
      failed: (error) => this.runner.crash(error),
    });
    this.core = new DriverCore(options, this.effects(), rm);
    this.runner = new CoreRunner(rm, this.core);
  }

  /** Resolves once every result is durable. If it rejects, the next attempt can carry on. */
  async run(): Promise<Verdict> {
    await this.recover();
    this.rm.onRefusal((_, error) => this.handle({ kind: 'abort', why: error.message }));
    this.rm.onAllocation((reply) => this.handle({ kind: 'allocation', ...reply }));
    this.rm.onPreemption((message) => {
      const wanted = wantedIn(message);
      log(`The cluster wants ${wanted.length} containers back.`);
      this.handle({ kind: 'preemption', wanted });
    });
    this.rm.onNodeUpdates((updates) => {
      for (const { nodeId, type } of updates) log(`Node ${nodeId} is ${NODE_NEWS[type]}.`);
      this.handle({ kind: 'nodes', notices: updates.map(noticeOf) });
    });
    this.handle({ kind: 'start' });
    const verdict = await this.runner.outcome;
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
        if (entry?.kind === 'stage' && entry.stage === stage) announced = true;
        else if (entry?.kind === 'task' && entry.stage === stage) {
          this.core.restore(entry);
          committed++;
        }
      }
    }
    log(`${this.rm.attemptId} has ${source.count} tasks, of which ${committed} are committed.`);
    const { count: taskCount, inputKind } = source;
    if (!announced) this.journal.write({ kind: 'stage', stage, taskCount, inputKind });
  }

  private effects(): DriverEffects {
    const { links } = this;
    return {
      log,
      launch: (executor) => void this.launch(executor),
      send: (executorId, tasks) => links.get(executorId)?.send(tasks),
      dismiss: (executorId) => {
        links.get(executorId)?.end();
        links.delete(executorId);
      },
      commit: (result) => this.journal.write(result),
      finish: (verdict) => this.runner.finish(verdict),
    };
  }

  private async launch(executor: Executor): Promise<void> {
    const context = this.options.launchContextOf(executor.id);
    const failure = await tryLaunch(this.nodes, executor.container as Container, context);
    if (!failure) this.handle({ kind: 'launched', executor });
    else if (!failure.isFinal) this.handle({ kind: 'launchFailed', executor, why: failure.why });
    else this.handle({ kind: 'abort', why: `No executor can be launched. ${failure.why}` });
  }

  private handle(event: DriverEvent): void {
    this.runner.handle(event);
  }
}
