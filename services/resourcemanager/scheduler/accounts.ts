/** What queues, users and applications hold and want. Each account is of one partition. */
import type { SchedulerApplication } from './application';
import type { Ask } from './ask';
import type { Entry, Lane } from './backlog';
import type { Partition } from './partition';
import type { Queue } from './queues/queue';
import { unranked } from './rank';
import { addTo, type Vector, zero } from './vector';

/** Only `ledger.ts` changes these. */
export class Account {
  /** Its containers and its reservations, which is what order and limits go by. */
  readonly used = zero();
  /** The part of `used` that is reserved, and the part of that which preemption is freeing. */
  readonly reserved = zero();
  readonly promised = zero();
  /** The part of `used` that is marked for preemption or is stopping. */
  readonly doomed = zero();
  /** The part of `used` that ApplicationMasters hold. */
  readonly masters = zero();
  /** The sizes of the AMs of its admitted applications, whether or not they run at the moment. */
  readonly admittedMasters = zero();
  /** What its admitted applications ask for, reserved or not. */
  readonly pending = zero();
}

export type Column = keyof Account;

/** The same as `account[column]`, which V8 would look up by name at every call. */
export function columnOf(account: Account, column: Column): number[] {
  if (column === 'used') return account.used;
  if (column === 'pending') return account.pending;
  return column === 'reserved' ? account.reserved : account[column];
}

export function heldBy({ used, reserved }: Account): number[] {
  const held = [...used];
  addTo(held, reserved, -1);
  return held;
}

/** What it will hold once the preemptions under way are through. */
export function settledUsage(account: Account): number[] {
  const usage = heldBy(account);
  addTo(usage, account.promised);
  addTo(usage, account.doomed, -1);
  return usage;
}

/** What it will then still want. */
export function settledPending({ pending, promised }: Account): number[] {
  const wanted = [...pending];
  addTo(wanted, promised, -1);
  return wanted;
}

/** A queue's account. */
export class Share extends Account {
  guaranteed: Vector = zero();
  maximum: Vector = zero();
  /** The maximum where it is absolute or tighter than the parent's, and Infinity elsewhere; or no limit at all. */
  ceiling: Vector | undefined;
  fairShare: Vector = zero();
  readonly rank = unranked();

  /** This share, then its ancestors. */
  readonly lineage: readonly Share[];
  /** The children that have an awake lane somewhere below, in order. */
  readonly awake: Share[] = [];
  readonly lanes = new Map<string, Lane>();
  readonly awakeLanes: Lane[] = [];
  lanesInOrder = true;
  /** Lanes of this queue or below it that a limit of this queue stops. */
  readonly sleepingLanes: Lane[] = [];
  /** Rises whenever its limits are to be looked at afresh. */
  wakings = 0;
  /** The first ask that the maximum stopped. Later ones must leave room for it. */
  heldFor: Ask | undefined;
  /** An ask that cannot fit under the maximum until ApplicationMasters leave. None may come. */
  closedFor: Ask | undefined;

  readonly seats = new Set<Seat>();
  readonly users = new Map<string, UserShare>();
  /** The users who have something pending, and their usage in all. */
  readonly activeUsers = new Set<UserShare>();
  readonly activeUsersUsed = zero();
  /** The asks of this leaf that keep others waiting. */
  readonly claimants = new Set<Ask>();

  constructor(
    readonly queue: Queue,
    readonly partition: Partition,
    readonly parent: Share | undefined,
  ) {
    super();
    this.lineage = [this, ...(parent?.lineage ?? [])];
  }

  get children(): Share[] {
    return [...this.queue.children.values()].map((child) => child.shareOf(this.partition));
  }

  /** This share and all below it, each parent before its children. */
  get subtree(): Share[] {
    return [this, ...this.children.flatMap((child) => child.subtree)];
  }
}

/** A user's account in a leaf. */
export class UserShare extends Account {
  seats = 0;
  /** Whether it is among its leaf's `activeUsers`. */
  isActive = false;

  constructor(readonly name: string) {
    super();
  }
}

/** An application's account. */
export class Seat extends Account {
  readonly rank = unranked();
  /** Whether its rank, and those of the queues above it, are out of date. */
  stale = false;
  readonly entries = new Map<Lane, Entry>();

  constructor(
    readonly application: SchedulerApplication,
    readonly share: Share,
    readonly user: UserShare,
  ) {
    super();
  }
}
