/**
 * The RM's store: LMDB on its own machine, or etcd on another. Writes commit whole and in order,
 * and only for the process that opened the store last.
 */
import { HeddleError } from '../../lib/errors';
import type { Change, StoredState } from '../../services/resourcemanager/core/records';
import {
  decodeRecords,
  encodeRecord,
  keyOf,
  type StateStore,
} from '../../services/resourcemanager/store/state-store';
import type { Machine, Process } from '../world/world';
import type { Cluster } from './cluster';

const SLOW_WRITE_CHANCE = 0.03;
const RETRY_MS = 200;

interface Write {
  readonly changes: readonly Change[];
  /** Made at once, since the core goes on changing what it has handed over. */
  readonly texts: readonly (string | undefined)[];
  readonly resolve: () => void;
  readonly reject: (error: HeddleError) => void;
}

export class Store {
  holder: Process | undefined;
  readonly records = new Map<string, string>();

  constructor(
    readonly cluster: Cluster,
    readonly machine: Machine,
  ) {}

  open(process: Process): StateStore {
    this.holder = process;
    return new Session(this, process);
  }

  isReachedBy({ machine }: Process): boolean {
    return machine === this.machine || this.cluster.world.network.reaches(machine, this.machine);
  }

  read(): StoredState {
    return decodeRecords(
      [...this.records].map(([key, value]) => ({ key, value })),
      'the modelled store',
    );
  }
}

class Session implements StateStore {
  private readonly writes: Write[] = [];

  constructor(
    private readonly store: Store,
    private readonly process: Process,
  ) {}

  load(): Promise<StoredState> {
    return Promise.resolve(this.store.read());
  }

  write(changes: readonly Change[]): Promise<void> {
    const { cluster } = this.store;
    cluster.tell('writing', this.process, changes);
    return new Promise((resolve, reject) => {
      const texts = changes.map(
        (change) => change.value && encodeRecord(keyOf(change), change.value),
      );
      if (this.writes.push({ changes, texts, resolve, reject }) === 1) this.commitSoon();
    });
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  private commitSoon(): void {
    const { world } = this.store.cluster;
    const { dice } = world;
    const delayMs = dice.chance(SLOW_WRITE_CHANCE) ? dice.spread(20, 2000) : dice.between(1, 8);
    world.after(delayMs, undefined, () => this.commit());
  }

  private commit(): void {
    const { store, process, writes } = this;
    const { cluster } = store;
    const { world } = cluster;
    const [write] = writes;
    if (!write) return;
    if (process.isAlive && store.holder !== process) world.count('write left to a deposed leader');
    if (!process.isAlive) {
      const survives = store.holder === process && world.dice.chance(0.5);
      world.count(survives ? 'write kept after a crash' : 'write lost in a crash');
      if (!survives) return;
    } else if (!store.isReachedBy(process)) {
      world.after(RETRY_MS, undefined, () => this.commit());
      return;
    } else if (store.holder !== process) {
      const refusal = new HeddleError('UNAVAILABLE', 'Another ResourceManager has been elected.');
      world.after(1, process, () => write.reject(refusal));
      return;
    }
    write.changes.forEach((change, index) => {
      const text = write.texts[index];
      if (text === undefined) store.records.delete(keyOf(change));
      else store.records.set(keyOf(change), text);
    });
    world.trace(process.name, () => `has stored ${write.changes.map(keyOf).join(', ')}`);
    cluster.tell('stored', write.changes);
    process.onDurable?.();
    world.after(1, process, write.resolve);
    writes.shift();
    if (writes.length > 0) this.commitSoon();
  }
}
