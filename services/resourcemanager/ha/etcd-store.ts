/** The store of RMs with standbys. It lasts for one tenure, on which every write is fenced. */
import type { IRequestOp } from 'etcd3';
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Change, StoredState } from '../core/records';
import { DamagedRecords, encodeRecord, keyOf, type StateStore } from '../store/state-store';
import { endOfFolder } from './etcd';
import { RecordCopy } from './record-copy';
import type { Tenure } from './tenure';
import { nextTransaction, type Operation, PARTS, Planner, type Step } from './transactions';

interface Pending {
  readonly step: Step;
  readonly settle?: { resolve(): void; reject(error: unknown): void } | undefined;
}

export class EtcdStore implements StateStore {
  readonly wasEmpty: boolean;
  private readonly planner: Planner;
  /** In order. The first of them may be in flight. */
  private readonly pending = new Set<Pending>();
  private flushed: Promise<void> | undefined;

  /** `unchanged` spares the first `load` a second read. */
  private constructor(
    private readonly tenure: Tenure,
    private unchanged: RecordCopy | undefined,
  ) {
    this.wasEmpty = unchanged?.isEmpty === true;
    this.planner = new Planner(new Map(unchanged?.split), randomUUID);
  }

  /** It takes `copy` over. It also removes the pieces of writes that were left unfinished. */
  static async open(tenure: Tenure, copy = new RecordCopy(tenure.etcd)): Promise<EtcdStore> {
    const loaded = await copy.refresh(tenure.retry);
    const store = new EtcdStore(tenure, loaded);
    const known = new Set(loaded.split.values());
    const folder = tenure.etcd.key(PARTS);
    const { kvs } = await tenure.etcd.range(
      { key: folder, range_end: endOfFolder(folder), keys_only: true },
      tenure.retry,
    );
    const names = new Set(
      kvs.map(({ key }) => key.subarray(folder.length).toString().split('/')[0] ?? ''),
    );
    const strays = [...names].filter((name) => !known.has(name));
    await store.enqueue(strays.map((name) => [{ key: `${PARTS}${name}/` }]));
    return store;
  }

  async load(): Promise<StoredState> {
    const early = this.unchanged;
    this.unchanged = undefined;
    const { state, damaged } =
      early ?? (await new RecordCopy(this.tenure.etcd).refresh(this.tenure.retry));
    if (damaged.size > 0)
      throw new DamagedRecords(this.tenure.etcd.name, state, [...damaged.values()]);
    return state;
  }

  write(changes: readonly Change[]): Promise<void> {
    this.unchanged = undefined;
    const records = changes.map((change) => {
      const key = keyOf(change);
      return { key, value: change.value && Buffer.from(encodeRecord(key, change.value)) };
    });
    return this.enqueue(this.planner.plan(records));
  }

  async close(): Promise<void> {
    await this.flushed;
  }

  private enqueue(steps: readonly Step[]): Promise<void> {
    if (steps.length === 0) return Promise.resolve();
    return new Promise((resolve, reject) => {
      for (const step of steps) {
        this.pending.add({ step, settle: step === steps.at(-1) ? { resolve, reject } : undefined });
      }
      this.flushed ??= this.flush();
    });
  }

  /** One transaction is in flight at a time, and carries all that has come since the last. */
  private async flush(): Promise<void> {
    await nextTurn();
    try {
      while (this.pending.size > 0) {
        const { operations, taken } = nextTransaction(this.pending);
        await this.tenure.commit(operations.map((each) => this.toRequest(each)));
        for (const done of taken) {
          this.pending.delete(done);
          done.settle?.resolve();
        }
      }
    } catch (error) {
      // The tenure has ended, so later writes fail too.
      for (const { settle } of this.pending) settle?.reject(error);
      this.pending.clear();
    }
    this.flushed = undefined;
  }

  private toRequest({ key: name, value }: Operation): IRequestOp {
    const key = this.tenure.etcd.key(name);
    if (value) return { request_put: { key, value } };
    return {
      request_delete_range: name.endsWith('/') ? { key, range_end: endOfFolder(key) } : { key },
    };
  }
}
