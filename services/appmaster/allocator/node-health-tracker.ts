/**
 * Keeps the attempt's blacklist: the union of the nodes that the settings exclude, those that the
 * driver does, those where executors keep failing, and those where a launch has just been refused.
 */
import type { Container } from '../../../lib/protocol/containers';
import type { Timers } from '../../../lib/timers';
import { FailureTracker } from './failure-tracker';
import { hostOf } from './locations';
import type { ClusterClient } from './messages';
import { NodeExclusions } from './node-exclusions';
import type { AllocatorSettings } from './settings';

export const FAILURES_TO_EXCLUDE_NODE = 3;
/** The excluded node may be the only one that fits, so a job with no executor tries it again. */
export const EXCLUSION_REVIEW_MS = 60_000;

export interface HealthSurroundings {
  readonly cluster: ClusterClient;
  readonly timers: Timers;
  readonly now: () => number;
  readonly log: (message: string) => void;
  readonly hasWorkingExecutor: () => boolean;
}

export class NodeHealthTracker {
  private readonly configured: ReadonlySet<string>;
  private byDriver: ReadonlySet<string> = new Set();
  private readonly failing = new Set<string>();
  private readonly refusing: NodeExclusions;
  private readonly sent = new Set<string>();
  /** An entry costs the job a failure, so the job's limit paces their number. */
  private readonly failures = new Map<string, FailureTracker>();
  private numClusterNodes = 0;
  private hasGrown = true;

  constructor(
    private readonly settings: AllocatorSettings,
    private readonly around: HealthSurroundings,
  ) {
    this.configured = new Set(settings.excludeNodes);
    const excludeNode = (nodeId: string): void => this.synchronise([nodeId]);
    this.refusing = new NodeExclusions({ excludeNode, log: around.log }, around.timers);
    this.synchronise(this.configured);
  }

  setNumClusterNodes(count: number): void {
    this.numClusterNodes = count;
  }

  setSchedulerExcludedNodes(names: ReadonlySet<string>): void {
    const before = this.byDriver;
    this.byDriver = new Set(names);
    this.hasGrown ||= [...names].some((name) => !before.has(name));
    this.synchronise([...before, ...names]);
  }

  /** If so the RM is told again, since another user of the client may have lifted the exclusion. */
  refuses(container: Container): boolean {
    const names = this.excludedNamesOf(container);
    if (names.length > 0) this.around.cluster.updateBlacklist(names, []);
    return names.length > 0;
  }

  /** Whether its node is already known to be bad, so that a failure there is no news. */
  isWrittenOff(container: Container): boolean {
    return this.excludedNamesOf(container).some((name) => this.isLastinglyExcluded(name));
  }

  launchRefused(nodeId: string): void {
    this.refusing.add(nodeId, this.around.now());
  }

  executorStarted(nodeId: string): void {
    this.failures.delete(nodeId);
  }

  executorFailedToStart(nodeId: string): void {
    const { excludeOnFailure, excludeOnFailureTimeoutMs, failuresValidityIntervalMs } =
      this.settings;
    if (!excludeOnFailure) return;
    const nowMs = this.around.now();
    const failures = this.failures.get(nodeId) ?? new FailureTracker(failuresValidityIntervalMs);
    this.failures.set(nodeId, failures);
    if (failures.register(nowMs) < FAILURES_TO_EXCLUDE_NODE) return;
    this.around.log(`Excluding ${nodeId}: ${FAILURES_TO_EXCLUDE_NODE} executors failed there.`);
    this.failures.delete(nodeId);
    this.failing.add(nodeId);
    this.hasGrown = true;
    this.synchronise([nodeId]);
    this.reviewLater(nodeId, nowMs + excludeOnFailureTimeoutMs);
  }

  /**
   * Whether the exclusions since the last call have left no node. A cluster that shrinks proves
   * nothing, since the node that went may be an excluded one.
   */
  hasExcludedAllNodes(): boolean {
    if (!this.hasGrown || this.numClusterNodes === 0) return false;
    this.hasGrown = false;
    const excluded = new Set([...this.configured, ...this.byDriver, ...this.failing]);
    return excluded.size >= this.numClusterNodes && !this.around.hasWorkingExecutor();
  }

  private reviewLater(nodeId: string, untilMs: number): void {
    const { timers, now, log, hasWorkingExecutor } = this.around;
    timers.at(Math.min(untilMs, now() + EXCLUSION_REVIEW_MS), () => {
      if (now() < untilMs && hasWorkingExecutor()) {
        this.reviewLater(nodeId, untilMs);
        return;
      }
      log(`No longer excluding ${nodeId}.`);
      this.failing.delete(nodeId);
      this.synchronise([nodeId]);
    });
  }

  private excludedNamesOf(container: Container): string[] {
    if (this.sent.size === 0) return [];
    const names = [container.nodeId, hostOf(container), container.rack];
    return names.filter((name) => this.sent.has(name));
  }

  private isLastinglyExcluded(name: string): boolean {
    return this.configured.has(name) || this.byDriver.has(name) || this.failing.has(name);
  }

  /** Sends what has changed for these names. */
  private synchronise(names: Iterable<string>): void {
    const additions: string[] = [];
    const removals: string[] = [];
    for (const name of names) {
      const excluded = this.isLastinglyExcluded(name) || this.refusing.has(name);
      if (excluded === this.sent.has(name)) continue;
      if (excluded) this.sent.add(name);
      else this.sent.delete(name);
      (excluded ? additions : removals).push(name);
    }
    if (additions.length + removals.length === 0) return;
    this.around.cluster.updateBlacklist(additions, removals);
  }
}
