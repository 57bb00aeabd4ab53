/** The lifecycles. docs/internals/lifecycles.md draws them from these tables. */
import { Lifecycle } from '../../../lib/lifecycle';
import type { AttemptState } from '../../../lib/protocol/applications';

/** FINAL_SAVING is not reported: until its end is durable, an application shows its earlier state. */
export type ApplicationPhase =
  'NEW_SAVING' | 'ACCEPTED' | 'RUNNING' | 'FINAL_SAVING' | 'FINISHED' | 'FAILED' | 'KILLED';
type ApplicationEvent =
  'stored' | 'started' | 'retry' | 'end' | 'storedFinished' | 'storedFailed' | 'storedKilled';

export const APPLICATION = new Lifecycle<ApplicationPhase, ApplicationEvent>('application', {
  NEW_SAVING: { on: { stored: 'ACCEPTED', retry: 'NEW_SAVING', end: 'FINAL_SAVING' } },
  ACCEPTED: { on: { started: 'RUNNING', retry: 'ACCEPTED', end: 'FINAL_SAVING' } },
  RUNNING: { on: { retry: 'ACCEPTED', end: 'FINAL_SAVING' }, ignore: ['started'] },
  FINAL_SAVING: {
    on: { storedFinished: 'FINISHED', storedFailed: 'FAILED', storedKilled: 'KILLED' },
    ignore: ['stored', 'end'],
  },
  FINISHED: { ignore: ['end'] },
  FAILED: { ignore: ['end'] },
  KILLED: { ignore: ['end'] },
});

export type AttemptPhase = Exclude<AttemptState, 'SUBMITTED'>;
type AttemptEvent =
  | 'schedule'
  | 'unmanaged'
  | 'granted'
  | 'stored'
  | 'launched'
  | 'started'
  | 'verdict'
  | 'finished'
  | 'failed'
  | 'killed';

const ENDS = { failed: 'FAILED', killed: 'KILLED' } as const;

/** `started` is an ApplicationMaster's registration, or a plain command's launch. */
export const ATTEMPT = new Lifecycle<AttemptPhase, AttemptEvent>('attempt', {
  NEW: { on: { schedule: 'SCHEDULED', unmanaged: 'LAUNCHED' } },
  SCHEDULED: { on: { granted: 'ALLOCATED_SAVING', killed: 'KILLED' } },
  ALLOCATED_SAVING: { on: { stored: 'ALLOCATED', ...ENDS } },
  // An AM can register before its node has reported the launch.
  ALLOCATED: { on: { launched: 'LAUNCHED', started: 'RUNNING', ...ENDS } },
  LAUNCHED: { on: { started: 'RUNNING', ...ENDS }, ignore: ['launched'] },
  RUNNING: { on: { verdict: 'FINISHING', ...ENDS }, ignore: ['launched', 'started'] },
  FINISHING: { on: { finished: 'FINISHED' }, ignore: ['launched', 'failed', 'killed'] },
  FINISHED: { ignore: 'the rest' },
  FAILED: { ignore: 'the rest' },
  KILLED: { ignore: 'the rest' },
});

export type ContainerPhase = 'ALLOCATED' | 'ACQUIRED' | 'RUNNING' | 'STOPPING' | 'COMPLETED';
type ContainerEvent = 'fetched' | 'launched' | 'stop' | 'ended';

/** Once its token is out, only its node can end a container: hence STOPPING, which holds room. */
export const CONTAINER = new Lifecycle<ContainerPhase, ContainerEvent>('container', {
  ALLOCATED: {
    on: { fetched: 'ACQUIRED', stop: 'COMPLETED', ended: 'COMPLETED' },
    ignore: ['launched'],
  },
  ACQUIRED: {
    on: { fetched: 'ACQUIRED', launched: 'RUNNING', stop: 'STOPPING', ended: 'COMPLETED' },
  },
  RUNNING: { on: { stop: 'STOPPING', ended: 'COMPLETED' }, ignore: ['launched'] },
  STOPPING: { on: { ended: 'COMPLETED' }, ignore: ['launched', 'stop'] },
  COMPLETED: { ignore: ['launched', 'stop', 'ended'] },
});

export type ServicePhase = 'IN_SERVICE' | 'DECOMMISSIONING' | 'DECOMMISSIONED';
type ServiceEvent = 'drain' | 'drained' | 'undrain';

/** What the operator wants of a node, whether or not it is there. */
export const SERVICE = new Lifecycle<ServicePhase, ServiceEvent>('node service', {
  IN_SERVICE: { on: { drain: 'DECOMMISSIONING' }, ignore: ['undrain'] },
  DECOMMISSIONING: {
    on: { drain: 'DECOMMISSIONING', drained: 'DECOMMISSIONED', undrain: 'IN_SERVICE' },
  },
  DECOMMISSIONED: { on: { undrain: 'IN_SERVICE' }, ignore: ['drain'] },
});

export type NodePhase = 'NEW' | 'RUNNING' | 'LOST' | 'SHUTDOWN';
type NodeEvent = 'registered' | 'expired' | 'unregistered';

/** A node stays NEW only when it is known from before a restart, until it comes back. */
export const NODE = new Lifecycle<NodePhase, NodeEvent>('node', {
  NEW: { on: { registered: 'RUNNING', expired: 'LOST', unregistered: 'SHUTDOWN' } },
  RUNNING: { on: { registered: 'RUNNING', expired: 'LOST', unregistered: 'SHUTDOWN' } },
  LOST: { on: { registered: 'RUNNING' }, ignore: ['unregistered'] },
  SHUTDOWN: { on: { registered: 'RUNNING' }, ignore: ['unregistered'] },
});
