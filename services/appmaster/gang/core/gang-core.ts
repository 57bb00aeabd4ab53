/**
 * Runs a gang, round after round, until one succeeds or the retries are used up.
 *
 *   waiting -> gathering -> running -> stopping -> waiting or finished
 *
 * Members that are gathering have not run their program, so they are simply released. Running ones
 * are stopped, and the round is judged only when all have ended: a member that lost its peer often
 * fails before the news arrives that the cluster took that peer.
 */
import { ExitStatus, isBlameless } from '../../../../lib/exit-status';
import type { CompletedContainer, Container } from '../../../../lib/protocol/containers';
import { type Timer, Timers } from '../../../../lib/timers';
import { formatDuration } from '../../../../lib/units';
import { type ExclusionEffects, NodeExclusions } from '../../allocator/node-exclusions';
import type { GangEnd, GangStart } from '../../job/journal-format';
import type { Readiness, Verdict } from '../../tasks';
import { type Member, rankMembers } from './members';
import { describeExit, type Setback, setbackOf } from './setback';

export interface GangSettings {
  readonly retries: number;
  /** Of one round, from the start of its programs. 0 means never. */
  readonly timeoutMs: number;
  readonly killGraceMs: number;
}

export interface GangEffects extends ExclusionEffects {
  /** Answer with `granted` or `abort`. */
  request(): void;
  /** Each member is answered with `exited`, and before that with `ready` or `launchFailed`. */
  launch(member: Member): void;
  /** Store the entry, and then let the members start. */
  start(entry: GangStart, members: readonly Member[], masterPort: number): void;
  /** For one that never started, and never will. */
  release(member: Member): void;
  stop(member: Member): void;
  /** Entries must reach the journal before the verdict reaches the RM. */
  record(entry: GangEnd): void;
  finish(verdict: Verdict): void;
}

export type GangEvent =
  | { readonly kind: 'start' | 'tick' }
  | { readonly kind: 'granted'; readonly containers: readonly Container[] }
  | { readonly kind: 'launchFailed'; readonly memberId: number; readonly why: string }
  | { readonly kind: 'ready'; readonly memberId: number; readonly readiness: Readiness }
  | { readonly kind: 'exited'; readonly memberId: number; readonly status: CompletedContainer }
  | { readonly kind: 'abort'; readonly why: string };

type Phase =
  | { readonly name: 'waiting' | 'finished' }
  | { readonly name: 'gathering'; readonly ready: Set<number>; masterPort: number }
  | { readonly name: 'running'; readonly timeout: Timer | undefined }
  | { readonly name: 'stopping'; cause: Setback };

export class GangCore {
  private readonly timers = new Timers();
  private readonly exclusions: NodeExclusions;
  /** Those of this round that have not ended, by id. */
  private readonly members = new Map<number, Member>();
  private phase: Phase = { name: 'waiting' };
  private membersMade = 0;
  private failures = 0;
  /** What an earlier attempt wrote last. */
  private restored: GangStart | GangEnd | undefined;
  private nowMs = 0;

  constructor(
    private readonly settings: GangSettings,
    private readonly effects: GangEffects,
  ) {
    this.exclusions = new NodeExclusions(effects, this.timers);
  }

  get nextDeadlineMs(): number | undefined {
    return this.phase.name === 'finished' ? undefined : this.timers.nextDeadlineMs;
  }

  /** Whether a member that is ready has reason to wait. */
  awaits(memberId: number): boolean {
    return this.phase.name === 'gathering' && this.members.has(memberId);
  }

  /** Undefined once the member has ended, which keeps its files out of a later round's. */
  rankOf(memberId: number): number | undefined {
    return this.members.get(memberId)?.rank;
  }

  /** Before `start`: the entries of earlier attempts, in order. */
  restore(entry: GangStart | GangEnd): void {
    this.restored = entry;
    if (entry.kind === 'gang-end' && entry.outcome === 'failed') this.failures++;
  }

  /** No effect may call this before it returns. */
  handle(event: GangEvent, nowMs: number): void {
    if (this.phase.name === 'finished') return;
    this.nowMs = nowMs;
    const member = 'memberId' in event ? this.members.get(event.memberId) : undefined;
    switch (event.kind) {
      case 'start':
        this.resume();
        break;
      case 'tick':
        this.timers.fire(nowMs);
        break;
      case 'granted':
        this.gather(event.containers);
        break;
      case 'launchFailed':
        if (member) this.launchFailed(member, event.why);
        break;
      case 'ready':
        if (member) this.ready(member, event.readiness);
        break;
      case 'exited':
        if (member) this.exited(member, event.status);
        break;
      case 'abort':
        this.finish({ succeeded: false, diagnostics: event.why });
        break;
    }
  }

  private resume(): void {
    const last = this.restored;
    if (last?.kind === 'gang-end' && last.isFinal) this.conclude(last);
    else if (last?.kind !== 'gang-start') this.effects.request();
    else {
      const diagnostics = 'The ApplicationMaster was lost, and its members were stopped.';
      this.effects.record({ kind: 'gang-end', outcome: 'lost', isFinal: false, diagnostics });
      // They may still be writing the checkpoint that the next ones will read.
      this.timers.at(this.nowMs + this.settings.killGraceMs, () => this.effects.request());
    }
  }

  private gather(containers: readonly Container[]): void {
    this.phase = { name: 'gathering', ready: new Set(), masterPort: 0 };
    for (const member of rankMembers(containers, this.membersMade + 1)) {
      const { id, nodeId } = member.container;
      this.members.set(member.id, member);
      this.effects.log(`Launching rank ${member.rank} in ${id} on ${nodeId}.`);
      this.effects.launch(member);
    }
    this.membersMade += containers.length;
  }

  private launchFailed(member: Member, why: string): void {
    this.exclusions.add(member.container.nodeId, this.nowMs);
    this.fail(setbackOf(member, ExitStatus.ABORTED, 'could not be launched', why));
  }

  private ready(member: Member, { freePort, problem }: Readiness): void {
    const { phase } = this;
    if (phase.name !== 'gathering') return;
    if (problem) {
      this.fail(setbackOf(member, ExitStatus.INVALID, 'could not start', problem));
      return;
    }
    if (member.rank === 0) phase.masterPort = freePort;
    if (phase.ready.add(member.id).size < this.members.size) return;

    const { timeoutMs } = this.settings;
    const what = member.worldSize === 1 ? 'command' : 'gang';
    const timeOut = (): void =>
      this.fail({
        exitStatus: ExitStatus.KILLED_FOR_TIMEOUT,
        diagnostics: `The ${what} timed out after ${formatDuration(timeoutMs)}.`,
      });
    const timeout = timeoutMs > 0 ? this.timers.at(this.nowMs + timeoutMs, timeOut) : undefined;
    this.phase = { name: 'running', timeout };
    const members = [...this.members.values()];
    const places = members.map(({ container }) => ({
      containerId: container.id,
      nodeId: container.nodeId,
    }));
    this.effects.log(`All members are ready, and start with port ${phase.masterPort}.`);
    this.effects.start({ kind: 'gang-start', members: places }, members, phase.masterPort);
  }

  private exited(member: Member, status: CompletedContainer): void {
    const { phase } = this;
    this.members.delete(member.id);
    const setback = describeExit(member, status, phase.name !== 'gathering');
    this.effects.log(setback.diagnostics);
    if (phase.name === 'stopping') {
      const clearsBlame = isBlameless(status.exitStatus) && !isBlameless(phase.cause.exitStatus);
      if (clearsBlame) phase.cause = setback;
      if (this.members.size === 0) this.endRound(phase.cause);
    } else if (phase.name !== 'running' || status.exitStatus !== 0) this.fail(setback);
    else if (this.members.size === 0) {
      this.close({ kind: 'gang-end', outcome: 'succeeded', isFinal: true, diagnostics: '' });
    }
  }

  private fail(cause: Setback): void {
    const { phase } = this;
    if (phase.name === 'gathering') {
      for (const member of this.members.values()) this.effects.release(member);
      this.members.clear();
      if (!isBlameless(cause.exitStatus)) {
        this.endRound(cause);
        return;
      }
      // Nothing ran, and this may repeat until a dead node expires, so the journal is spared.
      this.effects.log(`Asking for a new gang. ${cause.diagnostics}`);
      this.askAgain();
    } else if (phase.name === 'running') {
      phase.timeout?.cancel();
      this.phase = { name: 'stopping', cause };
      for (const member of this.members.values()) this.effects.stop(member);
      if (this.members.size === 0) this.endRound(cause);
    }
  }

  private endRound(cause: Setback): void {
    if (isBlameless(cause.exitStatus)) {
      this.close({ kind: 'gang-end', outcome: 'lost', isFinal: false, ...cause });
      return;
    }
    const isFinal = ++this.failures > this.settings.retries;
    this.close({ kind: 'gang-end', outcome: 'failed', isFinal, ...cause });
  }

  private close(end: GangEnd): void {
    this.effects.record(end);
    if (end.isFinal) this.conclude(end);
    else this.askAgain();
  }

  private askAgain(): void {
    this.phase = { name: 'waiting' };
    this.effects.request();
  }

  private conclude({ outcome, diagnostics }: GangEnd): void {
    const succeeded = outcome === 'succeeded';
    const tries =
      !succeeded && this.failures > 1 ? ` That was the last of ${this.failures} tries.` : '';
    this.finish({ succeeded, diagnostics: diagnostics + tries });
  }

  /** The attempt may go on with other groups, so nothing stays held or excluded. */
  private finish(verdict: Verdict): void {
    this.phase = { name: 'finished' };
    for (const member of this.members.values()) this.effects.release(member);
    this.members.clear();
    this.timers.fire(Infinity);
    this.effects.finish(verdict);
  }
}
