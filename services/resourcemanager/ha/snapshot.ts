import type { IKeyValue, IRangeResponse } from 'etcd3';
import { emptyStoredState, type StoredState } from '../core/records';
import { DamagedRecords, decodeRecords, type Entry } from '../store/state-store';
import { endOfFolder, unlessCompacted } from './etcd';
import type { Tenure } from './tenure';
import { partKey, partsNamedBy, RECORDS } from './transactions';

const RECORDS_PER_PAGE = 500;

class Compacted extends Error {}

/** Reads keys as they were at one moment, which is that of its first read. */
class Snapshot {
  private revision: string | undefined;

  constructor(private readonly tenure: Tenure) {}

  async *pages(folder: string): AsyncGenerator<IKeyValue[]> {
    let key = this.tenure.etcd.key(folder);
    const page = { range_end: endOfFolder(key), limit: RECORDS_PER_PAGE };
    for (;;) {
      const { kvs, more } = await this.range({ ...page, key });
      const last = kvs.at(-1);
      if (last) yield kvs;
      if (!last || !more) return;
      key = Buffer.concat([last.key, Buffer.from([0])]);
    }
  }

  /** A missing piece leaves a record that is found to be damaged. */
  async join(name: string, count: number): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for (let index = 0; index < count; index++) {
      const [piece] = (await this.range({ key: this.tenure.etcd.key(partKey(name, index)) })).kvs;
      if (!piece) break;
      pieces.push(piece.value);
    }
    return Buffer.concat(pieces);
  }

  private async range(request: { readonly key: Buffer }): Promise<IRangeResponse> {
    const { etcd, retry } = this.tenure;
    const reply = await etcd.retrying(
      (client, call) =>
        client.kv.range({ ...request, revision: this.revision ?? 0 }, call).catch(unlessCompacted),
      retry,
    );
    if (!reply) throw new Compacted();
    this.revision ??= reply.header.revision;
    return reply;
  }
}

/** Records that are decoded a page at a time, so that the lease is renewed in between. */
export class Loaded {
  readonly state = emptyStoredState();
  readonly damaged: Entry[] = [];
  readonly split = new Map<string, string>();
  count = 0;

  add(entries: readonly Entry[], where: string): void {
    let page: StoredState;
    try {
      page = decodeRecords(entries, where);
    } catch (error) {
      if (!(error instanceof DamagedRecords)) throw error;
      page = error.sound;
      this.damaged.push(...error.damaged);
    }
    for (const [kind, records] of Object.entries<Map<string, unknown>>(page)) {
      const all: Map<string, unknown> = this.state[kind as keyof StoredState];
      for (const [id, value] of records) all.set(id, value);
    }
    this.count += entries.length;
  }
}

/** All records, as of one moment. */
export async function readRecords(tenure: Tenure): Promise<Loaded> {
  const start = tenure.etcd.key(RECORDS).length;
  const [snapshot, loaded] = [new Snapshot(tenure), new Loaded()];
  try {
    for await (const page of snapshot.pages(RECORDS)) {
      const entries: Entry[] = [];
      for (const { key: fullKey, value } of page) {
        const [key, parts] = [fullKey.subarray(start).toString(), partsNamedBy(value)];
        if (parts) loaded.split.set(key, parts.name);
        const whole = parts ? await snapshot.join(parts.name, parts.count) : value;
        entries.push({ key, value: whole.toString() });
      }
      loaded.add(entries, tenure.etcd.name);
    }
    return loaded;
  } catch (error) {
    if (error instanceof Compacted) return readRecords(tenure);
    throw error;
  }
}
