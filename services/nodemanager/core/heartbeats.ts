/** The node's side of the heartbeat stream; resource_tracker.proto has the rules. */
import { LIMITS } from '../../../lib/limits';
import { nextResponseId } from '../../../lib/protocol/allocate';
import type { ContainerStatus, ContainerUsage } from '../../../lib/protocol/containers';
import type {
  NodeHealth,
  NodeHeartbeat,
  NodeOrders,
  RegisterNodeResponse,
} from '../../../lib/protocol/nodes';
import type { Timer } from '../../../lib/timers';
import type { Clock, TrackerEffects } from './effects';

/** A stream that leaves a beat unanswered for this long is replaced. */
export const REPLY_TIMEOUT_MS = 20_000;
/** While the RM asks for pauses, a start that an AM made waits this long for other news. */
export const START_WAIT_MS = 2000;

/** The beats of one registration. */
export class Heartbeats {
  private responseId = 0;
  private unanswered: NodeHeartbeat | undefined;
  private streaming = false;
  private rung = false;
  /** Whether the stream that is open has had an answer. */
  isAnswering = false;
  private unsentHealth: NodeHealth | undefined;
  /** The next beat or, while one is unanswered, the end of the wait for its reply. */
  private timer: Timer | undefined;
  /** Set while the RM wants changes gathered. */
  private pause: Timer | undefined;
  private isRmBusy = false;
  private startWait: Timer | undefined;
  /** Containers that the RM has ordered, and waits to hear of. */
  private readonly ordered = new Set<string>();

  /** `changes` is what the RM has yet to be sent, by container. Beats take from it. */
  constructor(
    private readonly registration: RegisterNodeResponse,
    private readonly changes: Map<string, ContainerStatus>,
    private readonly clock: Clock,
    private readonly effects: TrackerEffects,
    private readonly takeUsage: () => ContainerUsage[],
  ) {}

  get unansweredStatuses(): readonly ContainerStatus[] {
    return this.unanswered?.containerStatuses ?? [];
  }

  streamOpened(): void {
    this.streaming = true;
    this.send();
  }

  streamClosed(): void {
    this.streaming = this.isAnswering = false;
    this.timer?.cancel();
  }

  /** Beats now, or as soon as it can. */
  ring(): void {
    this.rung = true;
    if (this.streaming && !this.unanswered) this.send();
  }

  /** Call after adding to `changes`. They are sent as soon as they can be, once any pause is over. */
  reportChanges(): void {
    if (this.changes.size === 0 || !this.streaming || this.unanswered) return;
    if (this.isRmBusy && this.hasOnlyStarts()) {
      const { nowMs, timers } = this.clock;
      this.startWait ??= timers.at(nowMs + START_WAIT_MS, () => this.ring());
    } else if (!this.pause) {
      this.send();
    }
  }

  reportHealth(health: NodeHealth): void {
    this.unsentHealth = health;
    this.ring();
  }

  /** Hands `orders` to `obey` unless they repeat a reply that was already taken. */
  receive(orders: NodeOrders, obey: (orders: NodeOrders) => void): void {
    if (!this.unanswered || orders.responseId !== nextResponseId(this.responseId)) return;
    for (const { containerId } of orders.containersToLaunch) this.ordered.add(containerId);
    // The beat still counts as unanswered here, so that all that the orders cause shares the next.
    obey(orders);
    this.unanswered = undefined;
    this.isAnswering = this.streaming;
    this.responseId = orders.responseId;
    const { nowMs, timers } = this.clock;
    const intervalMs = orders.nextHeartbeatIntervalMs || this.registration.heartbeatIntervalMs;
    this.timer?.cancel();
    this.timer = timers.at(nowMs + intervalMs, () => this.ring());
    this.isRmBusy = Boolean(orders.pauseMs);
    if (orders.pauseMs) this.pause = timers.at(nowMs + orders.pauseMs, () => this.endPause());
    if (this.rung) this.ring();
    else this.reportChanges();
  }

  private hasOnlyStarts(): boolean {
    for (const { containerId, state, diagnostics } of this.changes.values())
      if (state !== 'RUNNING' || diagnostics !== '' || this.ordered.has(containerId)) return false;
    return true;
  }

  private endPause(): void {
    this.pause?.cancel();
    this.pause = undefined;
    this.reportChanges();
  }

  private send(): void {
    this.unanswered ??= this.compose();
    this.endPause();
    this.timer?.cancel();
    this.timer = this.clock.timers.at(this.clock.nowMs + REPLY_TIMEOUT_MS, () => {
      this.streamClosed();
      this.effects.dropStream('elsewhere');
    });
    this.effects.send(this.unanswered);
  }

  private compose(): NodeHeartbeat {
    this.rung = false;
    this.startWait?.cancel();
    this.startWait = undefined;
    const containerStatuses: ContainerStatus[] = [];
    for (const [containerId, status] of this.changes) {
      this.changes.delete(containerId);
      this.ordered.delete(containerId);
      if (containerStatuses.push(status) === LIMITS.containerBatch) break;
    }
    const { epoch, registration } = this.registration;
    const health = this.unsentHealth;
    this.unsentHealth = undefined;
    const usage = this.takeUsage();
    return { epoch, registration, responseId: this.responseId, containerStatuses, health, usage };
  }
}
