/** Holds applications back until the running-application limits and the AM share let them in. */
import { Heap } from '../../../lib/heap';
import type { Timer } from '../../../lib/timers';
import type { Seat } from './accounts';
import { compareApplications, type SchedulerApplication } from './application';
import { overrideLowerClaims } from './claims';
import { changeAsk } from './demand';
import { type Engine, partitionOf, type SchedulerClock } from './engine';
import { post, refreshEntitlements, seatOf } from './ledger';
import type { Queue } from './queues/queue';
import { exceeds, isZero, type Vector } from './vector';

/** Any queue's usage can move another's AM share. That is looked at this often, not at each change. */
const AM_SHARE_RECHECK_MS = 200;

export type AdmissionRefusal =
  | {
      readonly kind: 'queue-applications';
      readonly queue: Queue;
      readonly running: number;
      readonly limit: number;
    }
  | { readonly kind: 'user-applications'; readonly running: number; readonly limit: number }
  | {
      readonly kind: 'am-share';
      readonly of: 'queue' | 'user';
      readonly held: Vector;
      readonly size: Vector;
      readonly limit: Vector;
    };

interface Waiter {
  readonly application: SchedulerApplication;
  readonly queue: Queue;
  readonly key: string;
  heapIndex: number;
}

/** The applications that wait, in lines of those that the same limits stop. */
export class WaitingRoom {
  readonly runningByUser = new Map<string, number>();
  private readonly waiters = new Map<SchedulerApplication, Waiter>();
  private readonly lines = new Map<Queue, Map<string, Heap<Waiter>>>();
  private readonly toCheck = new Set<Queue>();
  private recheck: Timer | undefined;

  constructor(private readonly clock: SchedulerClock) {}

  get hasWork(): boolean {
    return this.toCheck.size > 0;
  }

  add(application: SchedulerApplication): void {
    const { queue, spec } = application;
    const waiter = {
      application,
      queue,
      key: JSON.stringify([spec.user, spec.label, spec.master]),
      heapIndex: -1,
    };
    const lines = this.lines.get(queue) ?? new Map<string, Heap<Waiter>>();
    const line =
      lines.get(waiter.key) ??
      new Heap<Waiter>((a, b) => compareApplications(a.application, b.application));
    this.lines.set(queue, lines.set(waiter.key, line));
    this.waiters.set(application, waiter);
    line.push(waiter);
    this.toCheck.add(queue);
  }

  remove(application: SchedulerApplication): void {
    const waiter = this.waiters.get(application);
    const lines = waiter && this.lines.get(waiter.queue);
    const line = waiter && lines?.get(waiter.key);
    if (!waiter || !lines || !line) return;
    this.waiters.delete(application);
    line.remove(waiter);
    if (line.size === 0) lines.delete(waiter.key);
    if (lines.size === 0) this.lines.delete(waiter.queue);
  }

  lookAgain(): void {
    for (const queue of this.lines.keys()) this.toCheck.add(queue);
  }

  lookAgainSoon(): void {
    if (this.lines.size === 0) return;
    this.recheck ??= this.clock.timers.at(this.clock.nowMs + AM_SHARE_RECHECK_MS, () => {
      this.recheck = undefined;
      this.lookAgain();
    });
  }

  /** The first application that `mayEnter`. One that may not is overtaken by later ones that may. */
  next(mayEnter: (application: SchedulerApplication) => boolean): SchedulerApplication | undefined {
    let first: SchedulerApplication | undefined;
    for (const queue of this.toCheck) {
      const heads = [...(this.lines.get(queue)?.values() ?? [])].flatMap(
        (line) => line.peek()?.application ?? [],
      );
      const head = heads.sort(compareApplications).find(mayEnter);
      if (!head) this.toCheck.delete(queue);
      else if (!first || compareApplications(head, first) < 0) first = head;
    }
    return first;
  }
}

export function homeSeat(engine: Engine, application: SchedulerApplication): Seat {
  return seatOf(engine, application, partitionOf(engine, application.spec.label));
}

function amShareRefusals(engine: Engine, application: SchedulerApplication): AdmissionRefusal[] {
  const { share, user } = homeSeat(engine, application);
  const { amShare } = share.queue.settings;
  // The first AM is let in whatever its size, or a small queue could never run anything.
  if (!application.spec.master || amShare === Infinity || isZero(share.admittedMasters)) return [];
  refreshEntitlements(engine, share.partition);
  const size = engine.types.toVector(application.spec.master);
  const limits = engine.policy.masterLimits(share, user.name, amShare);
  const refusals: AdmissionRefusal[] = [];
  for (const [of, held, limit] of [
    ['queue', share.admittedMasters, limits.queue],
    ['user', user.admittedMasters, limits.user],
  ] as const) {
    if (limit && exceeds(held, size, 1, limit))
      refusals.push({ kind: 'am-share', of, held, size, limit });
  }
  return refusals;
}

export function admissionRefusals(
  engine: Engine,
  application: SchedulerApplication,
): AdmissionRefusal[] {
  const refusals: AdmissionRefusal[] = [];
  for (const queue of application.queue.lineage) {
    const { running, settings } = queue;
    if (running >= settings.maxRunningApplications) {
      refusals.push({
        kind: 'queue-applications',
        queue,
        running,
        limit: settings.maxRunningApplications,
      });
    }
  }
  const { user } = application.spec;
  const limits = engine.config.userMaxRunningApplications;
  const limit = (Object.hasOwn(limits, user) ? limits[user] : limits['*']) ?? Infinity;
  const running = engine.waitingRoom.runningByUser.get(user) ?? 0;
  if (running >= limit) refusals.push({ kind: 'user-applications', running, limit });
  return [...refusals, ...amShareRefusals(engine, application)];
}

/** Counts an admitted application against the limits (1), or stops doing so (-1). */
export function countAdmitted(
  engine: Engine,
  application: SchedulerApplication,
  sign: 1 | -1,
): void {
  const { user, master } = application.spec;
  const { runningByUser } = engine.waitingRoom;
  for (const queue of application.queue.lineage) queue.running += sign;
  const running = (runningByUser.get(user) ?? 0) + sign;
  if (running > 0) runningByUser.set(user, running);
  else runningByUser.delete(user);
  if (master)
    post(
      engine,
      homeSeat(engine, application),
      'admittedMasters',
      engine.types.toVector(master),
      sign,
    );
  if (sign < 0) engine.waitingRoom.lookAgain();
}

export function admit(engine: Engine, application: SchedulerApplication): void {
  engine.waitingRoom.remove(application);
  application.phase = 'admitted';
  countAdmitted(engine, application, 1);
  for (const ask of [...application.asks.values()]) {
    changeAsk(engine, ask);
    overrideLowerClaims(engine, ask.seat.share, application.priority);
  }
}

/** Returns whether there was one to let in. */
export function admitNext(engine: Engine): boolean {
  const next = engine.waitingRoom.next(
    (application) => admissionRefusals(engine, application).length === 0,
  );
  if (next) admit(engine, next);
  return next !== undefined;
}
