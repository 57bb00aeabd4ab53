/** Journals what a program prints, except for what an earlier attempt has already printed. */
import { ftruncateSync, openSync, readSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../../../../lib/limits';
import type { NoticeEntry, ProgramOutputEntry } from '../../job/journal-format';

const NEWLINE = 0x0a;
/** Lines that come this close together share an entry. */
const GATHER_MS = 20;

type StreamName = ProgramOutputEntry['stream'];
type Write = (entry: ProgramOutputEntry | NoticeEntry) => void;

/** It may be larger than the driver's memory, so it waits in a file. */
class EarlierOutput {
  size = 0;
  private readonly file: number;

  constructor(path: string) {
    this.file = openSync(path, 'w+', 0o600);
  }

  add(offset: number, bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length;) {
      done += writeSync(this.file, bytes, done, bytes.length - done, offset + done);
    }
    this.size = offset + bytes.length;
  }

  /** How many of `bytes`, from the first, it holds at `offset`. */
  repeatedIn(bytes: Buffer, offset: number): number {
    const earlier = Buffer.alloc(Math.min(bytes.length, this.size - offset));
    readSync(this.file, earlier, 0, earlier.length, offset);
    if (earlier.equals(bytes.subarray(0, earlier.length))) return earlier.length;
    return earlier.findIndex((byte, at) => byte !== bytes[at]);
  }

  forget(): void {
    ftruncateSync(this.file);
    this.size = 0;
  }
}

export class ProgramStream {
  private earlier: EarlierOutput | undefined;
  private pending: Buffer[] = [];
  private pendingBytes = 0;
  /** Of the first pending byte. */
  private offset = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly name: StreamName,
    private readonly scratchFolder: string,
    private readonly write: Write,
  ) {}

  /** With each of its entries in the journal, in order, before any `add`. */
  restore({ offset, data }: ProgramOutputEntry): void {
    this.earlier ??= new EarlierOutput(join(this.scratchFolder, `earlier-${this.name}`));
    if (data.kind === 'inline') this.earlier.add(offset, data.bytes);
  }

  add(bytes: Buffer): void {
    this.pending.push(bytes);
    this.pendingBytes += bytes.length;
    if (this.pendingBytes >= LIMITS.chunkBytes) this.flush('whole lines');
    this.timer ??= setTimeout(() => this.flushLate(), GATHER_MS);
  }

  end(): void {
    clearTimeout(this.timer);
    this.flush('all');
    const surplus = (this.earlier?.size ?? 0) - this.offset;
    if (surplus <= 0) return;
    this.warn(`The last ${surplus} bytes of ${this.name} are from an earlier attempt alone.`);
  }

  private flushLate(): void {
    this.flush('whole lines');
    this.timer = this.pendingBytes > 0 ? this.timer?.refresh() : undefined;
  }

  /** The start of a line is held back once, so that an attempt seldom ends within one. */
  private flush(how: 'whole lines' | 'all'): void {
    const all = Buffer.concat(this.pending);
    const length = (how === 'whole lines' && all.lastIndexOf(NEWLINE) + 1) || all.length;
    const skipped = this.lengthToSkip(all.subarray(0, length));
    if (skipped < length) {
      const data = { kind: 'inline', bytes: all.subarray(skipped, length) } as const;
      this.write({ kind: 'output', stream: this.name, offset: this.offset + skipped, data });
    }
    this.offset += length;
    this.pending = [all.subarray(length)];
    this.pendingBytes = all.length - length;
  }

  private lengthToSkip(bytes: Buffer): number {
    const { earlier, offset, name } = this;
    if (!earlier || offset >= earlier.size) return 0;
    const repeated = earlier.repeatedIn(bytes, offset);
    if (repeated === bytes.length || offset + repeated === earlier.size) return repeated;
    const lineStart = bytes.subarray(0, repeated).lastIndexOf(NEWLINE) + 1;
    this.warn(
      `This attempt's ${name} differs from the earlier one's. The last ` +
        `${earlier.size - offset - lineStart} bytes above are from that one, and what follows replaces them.`,
    );
    earlier.forget();
    return lineStart;
  }

  private warn(message: string): void {
    this.write({ kind: 'notice', message: `Warning: ${message}` });
  }
}
