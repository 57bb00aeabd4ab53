/** What the core asks of its shell. No method may call back into the core before it returns. */
import type { ContainerSignal } from '../../../lib/protocol/containers';
import type { ContainerLaunchContext } from '../../../lib/protocol/launch-context';
import type { NodeHeartbeat } from '../../../lib/protocol/nodes';
import type { Timers } from '../../../lib/timers';
import type { ContainerRecord, Outcome, ProcessHandle, Sample } from './container';

export interface Launch {
  readonly record: ContainerRecord;
  readonly context: ContainerLaunchContext;
  /** The account that an admin named for the submitter, if any. */
  readonly unixUser?: string | undefined;
  /** Empty unless the container is an ApplicationMaster. */
  readonly amRmToken: string;
  readonly applicationMasterAddresses: readonly string[];
}

/** The writes and the removal of one container take effect, and are answered, in order. */
export interface StoreEffects {
  /** `done` follows once the record is durable, or with the reason why it cannot be. */
  write(record: ContainerRecord, done: (failure?: string) => void): void;
  remove(containerId: string): void;
}

/** `launch` and `adopt` are answered by RuntimeEvents, of which `gone` is always the last. */
export interface RuntimeEffects {
  /** Fetches the files and starts the wrapper, which waits for `release`. */
  launch(launch: Launch): void;
  release(containerId: string): void;
  /** Takes over a container of an earlier run of the NodeManager. */
  adopt(record: ContainerRecord): void;
  /** Works at any stage. A second call can only shorten the grace. */
  kill(containerId: string, graceMs: number): void;
  signal(containerId: string, signal: ContainerSignal): void;
  /** Removes its folders, and with them the exit code that the wrapper left. */
  cleanUp(containerId: string): void;
  removeApplication(applicationId: string): void;
}

export interface RuntimeEvents {
  spawned(containerId: string, handle: ProcessHandle): void;
  started(containerId: string): void;
  measured(containerId: string, sample: Sample): void;
  /** Also when it has gone past a limit, for which the runtime kills it unasked. */
  exited(containerId: string, outcome: Outcome): void;
  /** Its processes outlast SIGKILL. */
  stuck(containerId: string, diagnostics: string): void;
  gone(containerId: string): void;
}

export interface TrackerEffects {
  send(heartbeat: NodeHeartbeat): void;
  /**
   * Closes the stream. The shell opens another, after registering if the core needs that, and
   * `elsewhere` at the next RM's address.
   */
  dropStream(next?: 'elsewhere'): void;
}

export interface NodeEffects {
  readonly store: StoreEffects;
  readonly runtime: RuntimeEffects;
  readonly tracker: TrackerEffects;
}

/** The time as the shell last told it, and the timers that run on it. */
export interface Clock {
  readonly nowMs: number;
  readonly timers: Timers;
}
