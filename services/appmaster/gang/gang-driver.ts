/** The shell around the gang's core: it turns calls into events, and carries effects out. */
import { type AmRmClient, type Container, NmClient } from '../../../client';
import { hasReason, HeddleError, messageOf } from '../../../lib/errors';
import { log } from '../container';
import { CoreRunner, exclusionEffects, tryLaunch } from '../core-runner';
import type { Replicas } from '../job/command-job';
import {
  encodeEntry,
  type GangEnd,
  type GangFiles,
  type GangStart,
  type JournalEntry,
} from '../job/journal-format';
import type { DriverPass, JobPlan } from '../job/plan';
import type { Admit, Keep } from '../rpc/member-service';
import type { Verdict } from '../tasks';
import { GangCore, type GangEffects, type GangEvent } from './core/gang-core';
import type { Member } from './core/members';
import { memberContext } from './member-context';

/** Long enough for a NodeManager to restart, since a failed launch costs the whole grant. */
const NODE_OUTAGE_MS = 2000;

export interface GangOptions {
  readonly plan: JobPlan;
  readonly replicas: Replicas;
  readonly passFor: (memberId: number) => DriverPass;
  /** Present if it is one of a job's groups. */
  readonly group?: {
    readonly stage: number;
    readonly name: string;
    readonly label: string | undefined;
  };
}

interface Gate {
  readonly answer: ReturnType<Admit>;
  readonly open: (masterPort: number | undefined) => void;
}

export class GangDriver {
  private readonly core: GangCore;
  private readonly runner: CoreRunner<GangEvent>;
  private readonly nodes: NmClient;
  /** Those of the members that have been ready and have not ended, by id. */
  private readonly gates = new Map<number, Gate>();
  private lastWrite = Promise.resolve();

  constructor(
    private readonly rm: AmRmClient,
    private readonly options: GangOptions,
  ) {
    const { retries, task } = options.plan;
    const { timeoutMs, killGraceMs } = task;
    this.nodes = new NmClient(rm, { outageTimeoutMs: NODE_OUTAGE_MS });
    this.core = new GangCore({ retries, timeoutMs, killGraceMs }, this.effects());
    this.runner = new CoreRunner(rm, this.core);
  }

  /** Resolves once the gang's end is durable. If it rejects, the next attempt can carry on. */
  async run(earlier: AsyncIterable<JournalEntry> | Iterable<JournalEntry>): Promise<Verdict> {
    for await (const entry of earlier) {
      if (entry.kind === 'gang-start' || entry.kind === 'gang-end') this.core.restore(entry);
    }
    this.runner.handle({ kind: 'start' });
    const verdict = await this.runner.outcome;
    await this.lastWrite;
    return verdict;
  }

  /** A member whose call was cut off calls again, and gets the same answer. */
  readonly admit: Admit = (memberId, readiness) => {
    const known = this.gates.get(memberId);
    if (known || !this.core.awaits(memberId)) return known?.answer ?? Promise.resolve(undefined);
    let open: Gate['open'] = () => undefined;
    const answer = new Promise<number | undefined>((resolve) => (open = resolve));
    this.gates.set(memberId, { answer, open });
    this.runner.handle({ kind: 'ready', memberId, readiness });
    return answer;
  };

  readonly keep: Keep = async (memberId, keepings) => {
    const rank = this.core.rankOf(memberId);
    if (rank === undefined) throw new HeddleError('NOT_FOUND', 'Its gang has ended without it.');
    const written = this.write({ kind: 'gang-files', rank, ...keepings });
    this.inBackground(written);
    await written;
  };

  private effects(): GangEffects {
    return {
      ...exclusionEffects(this.rm),
      log: (message) => this.log(message),
      request: () => this.inBackground(this.request()),
      launch: (member) => this.inBackground(this.launch(member)),
      start: (entry, members, masterPort) => {
        const open = (): void => members.forEach(({ id }) => this.answer(id, masterPort));
        this.inBackground(this.write(entry).then(open));
      },
      release: ({ id, container }) => {
        this.answer(id, undefined);
        this.rm.release(container.id);
      },
      stop: (member) => this.inBackground(this.stop(member)),
      record: (entry) => this.inBackground(this.write(entry)),
      finish: (verdict) => this.runner.finish(verdict),
    };
  }

  private async request(): Promise<void> {
    const { replicas, plan, group } = this.options;
    const { count, onePerNode } = replicas;
    const request = { resource: plan.task.resource, count, onePerNode, label: group?.label };
    this.log(`${this.rm.attemptId} is asking for a gang of ${count}.`);
    try {
      const containers = await this.rm.requestGang(request);
      this.runner.handle({ kind: 'granted', containers });
    } catch (error) {
      if (!hasReason(error, 'INVALID_RESOURCE_REQUEST', 'ACCESS_DENIED')) throw error;
      this.runner.handle({ kind: 'abort', why: error.message });
    }
  }

  private async launch(member: Member): Promise<void> {
    const { plan, passFor } = this.options;
    const { id: memberId } = member;
    const container = member.container as Container;
    const context = memberContext(plan, member, passFor(memberId), this.rm.fileToken);
    // Waiting from now on, since a node can be lost while its launch is still being tried.
    const exit = this.rm.waitForExit(container);
    this.inBackground(
      exit.then((status) => {
        this.answer(memberId, undefined);
        this.runner.handle({ kind: 'exited', memberId, status });
      }),
    );
    const failure = await tryLaunch(this.nodes, container, context);
    if (!failure) return;
    const { why, isFinal } = failure;
    if (isFinal) this.runner.handle({ kind: 'abort', why: `No member can be launched. ${why}` });
    else this.runner.handle({ kind: 'launchFailed', memberId, why });
  }

  /** Through its node, since a release ends with the same status as the loss of that node. */
  private async stop({ id, rank, container }: Member): Promise<void> {
    this.answer(id, undefined);
    try {
      await this.nodes.stop(container);
    } catch (error) {
      this.log(`Releasing rank ${rank}, which its node did not stop: ${messageOf(error)}`);
      this.rm.release(container.id);
    }
  }

  private answer(memberId: number, masterPort: number | undefined): void {
    this.gates.get(memberId)?.open(masterPort);
    if (masterPort === undefined) this.gates.delete(memberId);
  }

  private write(entry: GangStart | GangFiles | GangEnd): Promise<void> {
    const bytes = encodeEntry({ ...entry, stage: this.options.group?.stage });
    return (this.lastWrite = this.rm.journal.append([bytes]));
  }

  private log(message: string): void {
    const { group } = this.options;
    log(group ? `${group.name}: ${message}` : message);
  }

  private inBackground(work: Promise<void>): void {
    work.catch((error: unknown) => this.runner.crash(error));
  }
}
