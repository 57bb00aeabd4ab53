/** The machines and daemons of one run, and the events that the checks listen to. */
import type { LoadedQueues } from '../../lib/queues/loader';
import type { ContainerRecord } from '../../services/nodemanager/core/container';
import type { Change } from '../../services/resourcemanager/core/records';
import type { ClusterSettings } from '../../services/resourcemanager/settings';
import type { Setup } from '../scenario/setup';
import type { Machine, Process, World } from '../world/world';
import { Node } from './node';
import { ResourceManagers } from './resource-managers';
import type { Wrapper } from './wrapper';

export interface Events {
  /** A NodeManager has taken a container on. */
  accepted: [Node, ContainerRecord];
  /** A container's program has started. */
  started: [Wrapper];
  /** A NodeManager sends a running program its first signal. */
  signalled: [Wrapper];
  /** Whatever is on the node now is ended, by a power cut or by its operator. */
  evacuated: [Node];
  /** An RM begins a write, which may never commit. */
  writing: [Process, readonly Change[]];
  stored: [readonly Change[]];
  logged: [Process, Readonly<Record<string, unknown>>, string];
  /** An executor has run a task to its end. */
  taskRan: [Wrapper, number];
}

type Listeners = { [Name in keyof Events]?: ((...event: Events[Name]) => void)[] };

export class Cluster {
  readonly settings: ClusterSettings;
  /** What the queue file holds now. */
  queues: LoadedQueues;
  joinToken = '';
  adminFile = '';
  readonly nodes: readonly Node[];
  readonly managers: ResourceManagers;
  /** Where users and admins sit. */
  readonly desk: Machine;
  private readonly listeners: Listeners = {};

  constructor(
    readonly world: World,
    setup: Setup,
  ) {
    this.settings = setup.settings;
    this.queues = setup.queues;
    this.desk = world.addMachine('desk');
    this.nodes = setup.capacities.map(
      (capacity, index) => new Node(this, world.addMachine(`n${index + 1}`), capacity),
    );
    this.managers = new ResourceManagers(this, setup.resourceManagers);
  }

  on<Name extends keyof Events>(name: Name, listener: (...event: Events[Name]) => void): void {
    const listeners: NonNullable<Listeners[Name]> = (this.listeners[name] ??= []);
    listeners.push(listener);
  }

  tell<Name extends keyof Events>(name: Name, ...event: Events[Name]): void {
    for (const listener of this.listeners[name] ?? []) listener(...event);
  }
}
