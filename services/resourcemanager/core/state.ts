/** The core's data. The other files in this folder are the functions that change it. */
import { HeddleError, invariant } from '../../../lib/errors';
import type { ApplicationIdParts } from '../../../lib/ids';
import type { Logger } from '../../../lib/logger';
import type { AllocateResponse, NodeUpdate } from '../../../lib/protocol/allocate';
import type { ApplicationState, AttemptReport } from '../../../lib/protocol/applications';
import type {
  CompletedContainer,
  Container,
  ContainerReport,
  Usage,
} from '../../../lib/protocol/containers';
import type { ContainerLaunchContext } from '../../../lib/protocol/launch-context';
import type {
  HostLists,
  NodeHealth,
  NodeKeys,
  NodeOrders,
  StopOrder,
} from '../../../lib/protocol/nodes';
import type { Resource } from '../../../lib/resources';
import type { Timer } from '../../../lib/timers';
import type { Allocation, Grant, SchedulerApplication } from '../scheduler/application';
import type { SchedulerNode } from '../scheduler/node-pool';
import type { Scheduler } from '../scheduler/scheduler';
import type { ClusterSettings } from '../settings';
import type { Accrual } from './accrual';
import type { Clock, Liveness } from './clock';
import type { NodeCredentials } from './credentials';
import type { IdIssuer } from './id-issuer';
import type { KeyRing } from './keys';
import type {
  ApplicationPhase,
  AttemptPhase,
  ContainerPhase,
  NodePhase,
  ServicePhase,
} from './lifecycles';
import type { Outbox, Writes } from './outbox';
import type { Pace, RecentPeers } from './pace';
import type { DrainRecord, MasterAddress, NodeRecord, Outcome, Submission } from './records';
import type { Tally } from './tally';
import type { ApplicationTotals } from './totals';
import type { Users } from './users';

export interface State {
  readonly settings: ClusterSettings;
  readonly epoch: number;
  /** Whether a peer has shown a higher epoch, which is logged once. */
  isOutdated?: boolean;
  readonly clock: Clock;
  readonly outbox: Outbox;
  readonly writes: Writes;
  readonly log: Logger;
  readonly tally: Tally;
  readonly keys: KeyRing;
  /** Runs until the old keys are dropped, and then until the next roll. */
  keyTimer: Timer | undefined;
  /** How often any node has been given keys. */
  nodeKeyChanges: number;
  readonly users: Users;
  readonly credentials: NodeCredentials;
  readonly ids: IdIssuer;
  readonly scheduler: Scheduler;
  /** In order of submission. */
  readonly applications: Map<string, Application>;
  /** Those that have ended and hold nothing, in the order in which they will be evicted. */
  readonly retired: Set<Application>;
  readonly evicted: ApplicationTotals;
  readonly nodes: Map<string, Node>;
  /** Known from before the restart and not back yet. Nothing is granted while there are any. */
  readonly awaitedNodes: Set<Node>;
  /** Lost or shut down, in the order in which they will be forgotten. */
  readonly departedNodes: Set<Node>;
  /** Those that are there but take no work. */
  readonly idledNodes: Set<Node>;
  readonly drains: Map<string, DrainRecord>;
  hostLists: HostLists;
  /** The latest change of each node that has had one, numbered in order. */
  readonly nodeUpdates: Map<string, { readonly update: NodeUpdate; readonly number: number }>;
  nodeUpdateCount: number;
  /** Every container that holds room, by the engine's name for it. */
  readonly containers: Map<Allocation, RmContainer>;
  registrations: number;
  /** The awaited nodes that have just come back. */
  readonly returned: RecentPeers;
  readonly paces: { readonly nodes: Pace; readonly masters: Pace };
}

export interface Application {
  submission: Submission;
  /** Listings sort by them. */
  readonly idParts: ApplicationIdParts;
  /** Its own queue, while the queue file lacks that. It is what is stored, in case it returns. */
  missingQueue: string | undefined;
  /** Undefined for one that had ended before the RM started. */
  readonly scheduled: SchedulerApplication | undefined;
  state: ApplicationPhase;
  /** What reports show during FINAL_SAVING. */
  stateBeforeEnd: ApplicationState;
  /** Dropped when the application ends. */
  launchContext: ContainerLaunchContext | undefined;
  /** The attempts before the current one; the oldest are dropped. */
  readonly earlierAttempts: AttemptReport[];
  attempt: Attempt | undefined;
  failureTimesMs: number[];
  /** Those of all its attempts that still hold room. */
  readonly containers: Map<string, RmContainer>;
  readonly history: ContainerReport[];
  historyOmitted: number;
  /** Of its closed containers, and once it has ended, of all. */
  accrual: Accrual | undefined;
  /** The nodes to tell when it is over. */
  readonly nodeIds: Set<string>;
  progress: number;
  master: MasterAddress;
  outcome: Outcome | undefined;
  lifetime: Timer | undefined;
}

export interface Attempt {
  readonly id: string;
  /** The last part of its id. */
  readonly number: number;
  readonly application: Application;
  state: AttemptPhase;
  readonly startTimeMs: number;
  finishTimeMs: number;
  /** The first container and its node, or '' before it is granted. */
  containerId: string;
  nodeId: string;
  launched: boolean;
  exitStatus: number | undefined;
  diagnostics: string;
  containersGranted: number;
  liveness: Liveness | undefined;
  /** Undefined until the AM registers with this run of the RM. */
  session: Session | undefined;
  /** Grants that the AM has not been sent. */
  readonly unfetched: Map<RmContainer, Grant>;
  /** Completions that the AM has not been sent, and those that its next call will confirm. */
  readonly completions: Map<string, Completion>;
  sentCompletions: Completion[];
  /** The registration and key for which the AM has an NM token, by node id. */
  readonly nmTokensSent: Map<string, string>;
  nodeKeyChangesSeen: number;
  /** Containers released while their nodes were still awaited. */
  readonly earlyReleases: Set<string>;
  /** If its AM asked for that: the node of each container that it counts on, by container id. */
  remembered: Map<string, string> | undefined;
}

export interface Session {
  responseId: number;
  lastReply: AllocateResponse | undefined;
  nodeUpdatesSeen: number;
  /** Earlier attempts' containers that the AM has not been told of. */
  readonly unannounced: Map<string, Container>;
}

export interface Completion {
  readonly status: CompletedContainer;
  readonly nodeId: string;
  /** For a later attempt, if containers are kept. */
  readonly container?: Container | undefined;
}

export interface RmContainer {
  readonly id: string;
  /** If it is kept across attempts, the one that holds it now. */
  attempt: Attempt;
  readonly node: Node;
  readonly allocation: Allocation;
  readonly priority: number;
  readonly creationTimeMs: number;
  state: ContainerPhase;
  launched: boolean;
  /** Of its lease, on the steady clock. */
  expiresAtMs: number;
  /** Runs from its fetching to its start, or from its AM's verdict to its exit. */
  deadline: Timer | undefined;
  /** Why it is being stopped. */
  stop: StopOrder | undefined;
  /** What its node last said of it while it ran. */
  usage: Usage | undefined;
  remark: string;
}

export interface Node {
  record: NodeRecord;
  readonly scheduled: SchedulerNode;
  /** Those that it is known to have, and those in its last reply. */
  keys: NodeKeys;
  offeredKeys: NodeKeys | undefined;
  /** The key ring's version when it was last sent any. */
  keysVersion: number;
  state: NodePhase;
  readonly service: { state: ServicePhase; timer: Timer | undefined };
  health: NodeHealth;
  enforcement: string;
  /** The applications that have had containers here and are not over. */
  readonly applicationIds: Set<string>;
  registration: number;
  lastHeartbeatMs: number;
  liveness: Liveness | undefined;
  lastReply: NodeOrders | undefined;
  readonly containers: Map<string, RmContainer>;
  /** Running there, though the RM has written them off. It takes no work until they are dead. */
  readonly strays: Map<string, Resource>;
  /** While it is awaited: containers that their AMs believe to be there. */
  readonly claims: Map<string, Attempt>;
  /** Orders for its next heartbeat. */
  readonly toLaunch: Set<RmContainer>;
  readonly toStop: Map<string, StopOrder>;
  readonly toForget: Set<string>;
  readonly currentAttempts: Set<string>;
  readonly finishedApplications: Set<string>;
}

/** The engine's side of an application that is known not to be a mere record. */
export function scheduledOf({ scheduled }: Application): SchedulerApplication {
  invariant(scheduled, 'an application that has not ended is in the engine');
  return scheduled;
}

/** A peer that has met a later RM must be neither obeyed nor given orders. */
export function checkEpoch(state: State, peersEpoch = 0): void {
  const { epoch } = state;
  if (peersEpoch <= epoch) return;
  const message = `This ResourceManager is at epoch ${epoch}, and the caller has seen ${peersEpoch}. It has been replaced, or its state is an old copy: restore a backup with \`heddle admin restore --epoch ${peersEpoch}\`.`;
  if (!state.isOutdated) state.log.warn({}, message);
  state.isOutdated = true;
  throw new HeddleError('UNAVAILABLE', message);
}

export function isFirstContainer(container: RmContainer): boolean {
  return container.id === container.attempt.containerId;
}

/** Whether it may still get and run containers. */
export function isActive({ state }: Pick<AttemptReport, 'state'>): boolean {
  return state !== 'FINISHING' && state !== 'FINISHED' && state !== 'FAILED' && state !== 'KILLED';
}
