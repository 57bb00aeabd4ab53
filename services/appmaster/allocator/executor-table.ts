/** The executors that hold a container. Every count changes here, so none can change twice. */
import type { Container } from '../../../lib/protocol/containers';
import type { Timer } from '../../../lib/timers';
import type { Executor } from './messages';
import type { ProfileState } from './profile-state';

type ExecutorState =
  | { readonly name: 'queued' | 'starting' | 'running' }
  | { readonly name: 'lost'; readonly giveUp: Timer };

export interface ExecutorRecord {
  readonly executor: Executor;
  readonly profile: ProfileState;
  state: ExecutorState;
  /** It has reached the driver, which may be before its launch is answered. */
  hasRegistered: boolean;
}

export class ExecutorTable {
  lastId = 0;
  /** Over all profiles. */
  mostRunning = 0;
  /** Oldest first. */
  readonly queued = new Set<ExecutorRecord>();
  private readonly registered = new Set<ExecutorRecord>();
  private readonly byId = new Map<number, ExecutorRecord>();
  private readonly byContainer = new Map<string, ExecutorRecord>();
  private running = 0;

  /** `changed` is told of each profile whose counts have moved. */
  constructor(private readonly changed: (profile: ProfileState) => void) {}

  /** Whether any executor is in touch with the driver. */
  get hasRegistered(): boolean {
    return this.registered.size > 0;
  }

  get(executorId: number): ExecutorRecord | undefined {
    return this.byId.get(executorId);
  }

  in(containerId: string): ExecutorRecord | undefined {
    return this.byContainer.get(containerId);
  }

  live(): ExecutorRecord[] {
    return [...this.byId.values()].filter(({ state }) => state.name !== 'lost');
  }

  add(profile: ProfileState, container: Container): void {
    const executor = { id: ++this.lastId, profileId: profile.profile.id, container };
    const state = { name: 'queued' } as const;
    const record: ExecutorRecord = { executor, profile, state, hasRegistered: false };
    this.byId.set(executor.id, record);
    this.byContainer.set(container.id, record);
    profile.countOnHost(container, 1);
    this.count(record, 1);
  }

  register(record: ExecutorRecord): void {
    record.hasRegistered = true;
    this.registered.add(record);
  }

  /** A lost executor moves no further. */
  move(record: ExecutorRecord, state: ExecutorState): void {
    this.count(record, -1);
    record.state = state;
    this.count(record, 1);
    if (state.name === 'lost') this.endLife(record);
  }

  remove(record: ExecutorRecord): void {
    if (record.state.name === 'lost') record.state.giveUp.cancel();
    else this.endLife(record);
    this.count(record, -1);
    this.byId.delete(record.executor.id);
    this.byContainer.delete(record.executor.container.id);
  }

  private endLife(record: ExecutorRecord): void {
    record.profile.countOnHost(record.executor.container, -1);
    this.registered.delete(record);
  }

  private count(record: ExecutorRecord, change: 1 | -1): void {
    const { name } = record.state;
    record.profile.executors[name] += change;
    if (name === 'queued' && change > 0) this.queued.add(record);
    else if (name === 'queued') this.queued.delete(record);
    else if (name === 'running') this.running += change;
    this.mostRunning = Math.max(this.mostRunning, this.running);
    this.changed(record.profile);
  }
}
