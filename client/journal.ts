import { checkLimit, LIMITS } from '../lib/limits';
import type { CallOptions, ReadOptions } from './options';
import type { Link } from './rpc/link';
import { JournalServiceDefinition } from './rpc/services';

/** An entry's framing, on the wire or on disk, is counted as this much. */
const ENTRY_OVERHEAD_BYTES = 16;

export interface JournalBatch {
  readonly entries: readonly Uint8Array[];
  /** The offset at which to resume after this batch. */
  readonly nextOffset: number;
}

interface Append {
  readonly entries: readonly Uint8Array[];
  readonly bytes: number;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

/** @internal */
export async function* readJournal(
  link: Link,
  applicationId: string,
  options: ReadOptions,
): AsyncGenerator<JournalBatch, void> {
  const journal = link.stub(JournalServiceDefinition);
  const { follow = false, signal } = options;
  let offset = options.offset ?? 0;
  const batches = link.follow(
    (call) => journal.readJournal({ applicationId, offset, follow }, call),
    signal,
  );
  for await (const batch of batches) {
    offset = batch.nextOffset;
    if (batch.entries.length > 0) yield batch;
  }
}

/** An application's durable record of its own progress, which outlives its attempts. */
export class Journal {
  private readonly link: Link;
  private readonly applicationId: string;
  private readonly queue: Append[] = [];
  private writing = false;
  /** Unknown until the journal has been read to its end, and again after a failed write. */
  private endOffset: number | undefined;
  private writes = 0;

  /** @internal */
  constructor(link: Link, applicationId: string) {
    this.link = link;
    this.applicationId = applicationId;
  }

  /** Everything that this attempt and the earlier ones have written, oldest first. */
  async *read({ signal }: CallOptions = {}): AsyncGenerator<JournalBatch, void> {
    let offset = 0;
    for await (const batch of readJournal(this.link, this.applicationId, { signal })) {
      offset = batch.nextOffset;
      yield batch;
    }
    // A read that overlapped a write may have stopped short of it.
    if (this.writes === 0) this.endOffset = offset;
  }

  /**
   * Adds all of the entries, once, and resolves when they are durable. Calls keep their order, and
   * those made while one is being written share the next write. One call holds at most 3 MiB,
   * counting 16 bytes more for each entry.
   */
  append(entries: readonly Uint8Array[]): Promise<void> {
    return new Promise((resolve, reject) => {
      const bytes = entries.reduce((sum, entry) => sum + entry.length + ENTRY_OVERHEAD_BYTES, 0);
      checkLimit('The size in bytes of a journal append', bytes, LIMITS.journalAppendBytes);
      this.queue.push({ entries, bytes, resolve, reject });
      if (!this.writing) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.writing = true;
    while (this.queue.length > 0) {
      let room: number = LIMITS.journalAppendBytes;
      const tooMany = this.queue.findIndex(({ bytes }) => (room -= bytes) < 0);
      const group = this.queue.splice(0, tooMany < 0 ? this.queue.length : tooMany);
      try {
        await this.write(group.flatMap(({ entries }) => entries));
        for (const { resolve } of group) resolve();
      } catch (error) {
        this.endOffset = undefined;
        // Later entries must not be stored without the earlier ones that they may depend on.
        for (const { reject } of [...group, ...this.queue.splice(0)]) reject(error);
      }
    }
    this.writing = false;
  }

  private async write(entries: readonly Uint8Array[]): Promise<void> {
    if (entries.length === 0) return;
    this.writes++;
    const request = { offset: this.endOffset ?? (await this.findEnd()), entries };
    const journal = this.link.stub(JournalServiceDefinition);
    const { nextOffset } = await this.link.call((call) => journal.appendJournal(request, call));
    this.endOffset = nextOffset;
  }

  private async findEnd(): Promise<number> {
    let offset = 0;
    for await (const batch of this.read()) offset = batch.nextOffset;
    return offset;
  }
}
