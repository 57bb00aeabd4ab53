/** What enters the driver's core, and what leaves it. */
import type { AllocatorEffects } from '../../allocator/allocator';
import type { AllocateReply, Executor } from '../../allocator/messages';
import type { ExecutorUpdate, Verdict } from '../../tasks';
import type { NodeNotice, WantedContainer } from './preemption';
import type { ExecutorBounds, ExecutorLoss, ExecutorProfile, TaskSetSpec } from './specs';
import type { SchedulerEffects } from './task-scheduler';

export const CANCELLED: Verdict = { succeeded: false, diagnostics: 'It was cancelled.' };

export interface DriverSettings {
  /** From 1. */
  readonly attempt: number;
  /** The last that an earlier attempt used, or 0. */
  readonly lastExecutorId: number;
}

export interface DriverEffects
  extends
    Pick<AllocatorEffects, 'launch' | 'executorIdsUsed'>,
    Pick<SchedulerEffects, 'send' | 'setEnded' | 'log'> {
  /** End its stream, if it has one. */
  dismiss(executorId: number): void;
  executorLost(loss: ExecutorLoss): void;
}

/** From the job. */
type Command =
  | { readonly kind: 'addProfile'; readonly profile: ExecutorProfile }
  | { readonly kind: 'bounds'; readonly profileId: number; readonly bounds: ExecutorBounds }
  /** Its sets, present and future, end with this verdict. */
  | { readonly kind: 'endProfile'; readonly profileId: number; readonly verdict: Verdict }
  | { readonly kind: 'run'; readonly setId: number; readonly spec: TaskSetSpec }
  | { readonly kind: 'cancel'; readonly profileId: number; readonly setId: number }
  | { readonly kind: 'pause'; readonly paused: boolean }
  | { readonly kind: 'leaveNode'; readonly nodeId: string }
  | { readonly kind: 'close' };

/** From the cluster and the executors. */
type News =
  | ({ readonly kind: 'allocation' } & AllocateReply)
  | { readonly kind: 'launched'; readonly executor: Executor }
  | { readonly kind: 'launchFailed'; readonly executor: Executor; readonly why: string }
  /** An executor that is not wanted is dismissed. */
  | { readonly kind: 'connected' | 'disconnected'; readonly executorId: number }
  | { readonly kind: 'update'; readonly executorId: number; readonly update: ExecutorUpdate }
  | { readonly kind: 'preemption'; readonly wanted: readonly WantedContainer[] }
  | { readonly kind: 'nodes'; readonly notices: readonly NodeNotice[] };

export type DriverEvent = Command | News | { readonly kind: 'tick' };
