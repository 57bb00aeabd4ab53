import type { IKeyValue, IRangeRequest, IRangeResponse } from 'etcd3';
import { SerialQueues } from '../../../lib/async';
import type { RetryOptions } from '../../../lib/rpc/retry';
import { emptyStoredState, type StoredState } from '../core/records';
import { DamagedRecords, decodeRecords, type Entry } from '../store/state-store';
import { endOfFolder, type Etcd, unlessCompacted } from './etcd';
import { partKey, partsNamedBy, RECORDS } from './transactions';

const RECORDS_PER_PAGE = 500;
const KEYS_PER_PAGE = 5000;

class Compacted extends Error {}

/** Reads keys as they were at one moment, which is that of its first read. */
class Snapshot {
  private revision: string | undefined;

  constructor(
    private readonly etcd: Etcd,
    private readonly retry: RetryOptions,
  ) {}

  /** Pages of records, each with its key as the store knows it. */
  async *records(request: IRangeRequest): AsyncGenerator<[string, IKeyValue][]> {
    const folder = this.etcd.key(RECORDS);
    for (let key = folder; ;) {
      const { kvs, more } = await this.range({ ...request, key, range_end: endOfFolder(folder) });
      yield kvs.map((found) => [found.key.toString('utf8', folder.length), found]);
      const last = kvs.at(-1);
      if (!last || !more) return;
      key = Buffer.concat([last.key, Buffer.from([0])]);
    }
  }

  /** A missing piece leaves a record that is found to be damaged. */
  async join(name: string, count: number): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for (let index = 0; index < count; index++) {
      const [piece] = (await this.range({ key: this.etcd.key(partKey(name, index)) })).kvs;
      if (!piece) break;
      pieces.push(piece.value);
    }
    return Buffer.concat(pieces);
  }

  private async range(request: IRangeRequest): Promise<IRangeResponse> {
    const pinned = { ...request, revision: this.revision ?? 0 };
    const reply = await this.etcd.retrying(
      (client, call) => client.kv.range(pinned, call).catch(unlessCompacted),
      this.retry,
    );
    if (!reply) throw new Compacted();
    this.revision ??= reply.header.revision;
    return reply;
  }
}

/** A decoded copy of the records. A standby keeps one, so that it has little to read when elected. */
export class RecordCopy {
  readonly state = emptyStoredState();
  readonly damaged = new Map<string, Entry>();
  /** The name of each large record's pieces. */
  readonly split = new Map<string, string>();
  /** The revision at which each key was last written. */
  private readonly revisions = new Map<string, string>();
  private readonly refreshes = new SerialQueues();

  constructor(private readonly etcd: Etcd) {}

  get isEmpty(): boolean {
    return this.revisions.size === 0;
  }

  /** Makes it the records of one moment, which lies after this call. */
  refresh(retry: RetryOptions): Promise<this> {
    return this.refreshes.run('', async () => {
      for (;;) {
        try {
          await this.catchUp(new Snapshot(this.etcd, retry));
          return this;
        } catch (error) {
          if (!(error instanceof Compacted)) throw error;
        }
      }
    });
  }

  /** It decodes a page at a time, so that a lease is renewed in between. */
  private async catchUp(snapshot: Snapshot): Promise<void> {
    const since = this.isEmpty ? 0 : await this.dropOutdated(snapshot);
    if (since === Infinity) return;
    const request = { limit: RECORDS_PER_PAGE, min_mod_revision: since };
    for await (const page of snapshot.records(request)) {
      const entries: Entry[] = [];
      for (const [key, { value }] of page) {
        const parts = partsNamedBy(value);
        const whole = parts ? await snapshot.join(parts.name, parts.count) : value;
        entries.push({ key, value: whole.toString() });
      }
      this.add(entries);
      for (const [key, { value, mod_revision: revision }] of page) {
        const parts = partsNamedBy(value);
        if (parts) this.split.set(key, parts.name);
        this.revisions.set(key, revision);
      }
    }
  }

  /** Returns the earliest revision of a record that the copy then lacks. */
  private async dropOutdated(snapshot: Snapshot): Promise<number> {
    const outdated = new Set(this.revisions.keys());
    let since = Infinity;
    for await (const page of snapshot.records({ limit: KEYS_PER_PAGE, keys_only: true })) {
      for (const [key, { mod_revision: revision }] of page) {
        if (this.revisions.get(key) === revision) outdated.delete(key);
        else since = Math.min(since, Number(revision));
      }
    }
    const byKind = new Map(Object.entries<Map<string, unknown>>(this.state));
    for (const key of outdated) {
      const slash = key.indexOf('/');
      byKind.get(key.slice(0, slash))?.delete(key.slice(slash + 1));
      for (const byKey of [this.damaged, this.split, this.revisions]) byKey.delete(key);
    }
    return since;
  }

  private add(entries: readonly Entry[]): void {
    let page: StoredState;
    try {
      page = decodeRecords(entries, this.etcd.name);
    } catch (error) {
      if (!(error instanceof DamagedRecords)) throw error;
      page = error.sound;
      for (const entry of error.damaged) this.damaged.set(entry.key, entry);
    }
    for (const [kind, records] of Object.entries<Map<string, unknown>>(page)) {
      const all: Map<string, unknown> = this.state[kind as keyof StoredState];
      for (const [id, value] of records) all.set(id, value);
    }
  }
}
