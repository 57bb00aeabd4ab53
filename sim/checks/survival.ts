/**
 * Promise 2: restarts keep containers running, exit codes included. So every end of a running
 * program, and every status reported for one, needs a cause that really happened. No restart is one.
 */
import { ExitStatus } from '../../lib/exit-status';
import { applicationOfContainer, attemptOfContainer, parseContainerId } from '../../lib/ids';
import type { AttemptReport } from '../../lib/protocol/applications';
import type { Node } from '../cluster/node';
import { type Term, termOf } from '../cluster/resource-managers';
import type { Wrapper } from '../cluster/wrapper';
import { CALLS } from './calls';
import type { Truth } from './truth';

/** The RM takes a shorter gap in its own running for time in which it listened. */
const UNNOTICED_STALL_MS = 1000;

export class Survival {
  /** Those that their AMs gave up, or that were preempted, or whose machine was emptied. */
  private readonly forfeited = new Set<string>();
  /** By node id: until when an RM last held it for lost or shut down. */
  private readonly awayUntilMs = new Map<string, number>();
  /** For each term, by node or attempt id: when it last answered that peer, on its waking clock. */
  private readonly heard = new Map<Term, Map<string, number>>();
  /** By container that had ended when its node left: the RM that was told, and stores no such thing. */
  private readonly leftWith = new Map<string, Term>();
  private readonly judgedAttempts = new Set<string>();

  constructor(private readonly truth: Truth) {
    this.watchMasters();
    this.watchNodes();
    const { cluster } = truth;
    cluster.on('signalled', (wrapper) => this.checkStop(wrapper));
    cluster.on('logged', (process, { container }, message) => {
      if (typeof container !== 'string' || !termOf(process) || !/preempt/i.test(message)) return;
      truth.world.count('preemption');
      this.forfeited.add(container);
    });
    cluster.on('writing', (process, changes) => {
      const term = termOf(process);
      for (const change of changes) {
        if (change.kind === 'node' && !change.value && term) this.checkDeparture(term, change.id);
        if (change.kind !== 'application' || !term) continue;
        for (const attempt of change.value?.attempts ?? []) this.checkAttempt(term, attempt);
      }
    });
  }

  /** Whether something that no restart causes has happened to the container or its node. */
  private wasDisturbed(containerId: string, node: Node): boolean {
    const { truth } = this;
    const grantedAtMs = truth.grantedAtMs.get(containerId) ?? 0;
    return (
      this.forfeited.has(containerId) ||
      truth.faults.troubled.has(node) ||
      (this.awayUntilMs.get(node.id) ?? -1) >= grantedAtMs
    );
  }

  private watchMasters(): void {
    const { truth, forfeited } = this;
    truth.watch(CALLS.registerApplicationMaster, ({ term, caller, request }) => () => {
      this.hear(term, caller().attemptId);
      if (request().knownContainers.length > 0) truth.world.count('AM registered again');
    });
    truth.watch(CALLS.allocate, ({ term, caller, request }) => {
      for (const containerId of request().release) forfeited.add(containerId);
      return ({ completedContainerStatuses, epoch }) => {
        this.hear(term, caller().attemptId);
        for (const { containerId, exitStatus, neverRan } of completedContainerStatuses) {
          if (neverRan && truth.runs.has(containerId))
            truth.world.fail(1, `${containerId} ran, but its AM is told that it never did.`);
          const isForgotten = (this.leftWith.get(containerId) ?? term) !== term;
          if (!isForgotten || exitStatus !== ExitStatus.ABORTED)
            this.checkStatus(containerId, exitStatus);
          if ((exitStatus ?? -1) >= 0 && parseContainerId(containerId).epoch < epoch)
            truth.world.count('exit status delivered after a restart');
        }
      };
    });
    truth.watch(CALLS.stopContainers, ({ request }) => {
      for (const containerId of request().containerIds) forfeited.add(containerId);
      return undefined;
    });
  }

  private watchNodes(): void {
    const { truth, awayUntilMs } = this;
    const { world, cluster } = truth;
    const accepted = new Map<string, Node>();
    cluster.on('accepted', (node, { containerId }) => accepted.set(containerId, node));
    cluster.on('evacuated', (node) => {
      for (const [containerId, where] of accepted)
        if (where === node) this.forfeited.add(containerId);
    });
    truth.watch(CALLS.nodeHeartbeat, ({ term, caller }) => ({ message }) => {
      if (message?.$case !== 'orders') return;
      const { nodeId } = caller();
      this.hear(term, nodeId);
      if (term === cluster.managers.leader && awayUntilMs.get(nodeId) === Infinity)
        awayUntilMs.set(nodeId, world.nowMs);
      for (const { containerId, diagnostics } of message.orders.containersToStop) {
        const ageMs = world.nowMs - (truth.grantedAtMs.get(containerId) ?? 0);
        if (!diagnostics.startsWith('The grant expired') || ageMs < cluster.settings.grantExpiryMs)
          continue;
        world.count('grant expired');
        this.forfeited.add(containerId);
      }
    });
    truth.watch(CALLS.registerNodeManager, ({ caller, request }) => {
      const { nodeId } = caller();
      const isBusy = request().containers.some(({ status }) => status?.exitStatus === undefined);
      if (isBusy && awayUntilMs.get(nodeId) === Infinity)
        world.count('lost node back with containers running');
      return undefined;
    });
  }

  private awakeMs({ process, startedAtMs }: Term): number {
    const stalls = process.stopsMs.filter((stopMs) => stopMs > UNNOTICED_STALL_MS);
    return this.truth.world.nowMs - startedAtMs - stalls.reduce((sum, each) => sum + each, 0);
  }

  private hear(term: Term | undefined, peer: string): void {
    if (!term) return;
    this.heard.set(
      term,
      (this.heard.get(term) ?? new Map<string, number>()).set(peer, this.awakeMs(term)),
    );
  }

  private checkSilence(term: Term, peer: string, expiryMs: number): void {
    const silentMs = this.awakeMs(term) - (this.heard.get(term)?.get(peer) ?? 0);
    if (silentMs >= expiryMs - UNNOTICED_STALL_MS) return;
    this.truth.world.fail(
      2,
      `${peer} is written off after ${silentMs} ms of silence, not ${expiryMs}.`,
    );
  }

  private checkDeparture(term: Term, nodeId: string): void {
    if (term.core?.state.nodes.get(nodeId)?.state !== 'LOST') {
      // A node that unregisters has nothing running but what its operator had it kill.
      for (const { containerId, node, isAlive } of this.truth.runs.values()) {
        if (node.id === nodeId && !isAlive && !this.leftWith.has(containerId))
          this.leftWith.set(containerId, term);
      }
      return;
    }
    this.truth.world.count('node declared lost');
    this.checkSilence(term, nodeId, this.truth.cluster.settings.nodeExpiryMs);
    this.awayUntilMs.set(nodeId, Infinity);
  }

  private checkAttempt(term: Term, attempt: AttemptReport): void {
    const { id, state, containerId, exitStatus, diagnostics } = attempt;
    const key = `${id} ${term.startedAtMs}`;
    const isOver = state === 'FAILED' || state === 'FINISHED';
    const { world, cluster } = this.truth;
    const wasOver =
      containerId !== '' && this.truth.hasEnded(applicationOfContainer(containerId), id);
    if (!isOver || wasOver || this.judgedAttempts.has(key)) return;
    this.judgedAttempts.add(key);
    if (/was silent for|did not register within/.test(diagnostics) && exitStatus === undefined) {
      world.count('AM declared silent');
      this.checkSilence(term, id, cluster.settings.amExpiryMs);
    } else if (exitStatus !== undefined) this.checkStatus(containerId, exitStatus);
  }

  private hasCause(wrapper: Wrapper): boolean {
    const { containerId, applicationId, node } = wrapper;
    const { truth } = this;
    if (this.wasDisturbed(containerId, node)) return true;
    const record = truth.applications.get(applicationId);
    const isKept = record?.submission.keepsContainers && !truth.attemptIn(containerId);
    if (isKept) return record.outcome !== undefined;
    return truth.hasEnded(applicationId, attemptOfContainer(containerId));
  }

  private checkStop(wrapper: Wrapper): void {
    if (this.hasCause(wrapper)) return;
    this.truth.world.fail(2, `${wrapper.containerId} was running, and is killed for no cause.`);
  }

  private checkStatus(containerId: string, status: number = ExitStatus.INVALID): void {
    const wrapper = this.truth.runs.get(containerId);
    if (status === wrapper?.exitFile) return;
    if (status < 0 && (!wrapper || this.hasCause(wrapper))) return;
    const fact = !wrapper
      ? 'never ran'
      : wrapper.isAlive
        ? 'is still running'
        : `ended with ${wrapper.exitFile}`;
    this.truth.world.fail(
      2,
      `${containerId} is reported to have ended with ${status}, but ${fact}.`,
    );
  }
}
