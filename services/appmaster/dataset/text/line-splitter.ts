import { isAscii, isUtf8 } from 'node:buffer';
import { HeddleError } from '../../../../lib/errors';
import { LIMITS } from '../../../../lib/limits';

const LINE_FEED = 10;

export interface LineOptions {
  /** Begins a message. */
  readonly name: string;
  /** What to do about bytes that are not UTF-8. Without it they become U+FFFD. */
  readonly remedy: string | undefined;
  /** Only lines that start in this range count. Past 0, the bytes must begin one before `start`. */
  readonly start?: number;
  readonly end?: number;
}

/**
 * Cuts UTF-8 at LF, CRLF and CR. Each line is a string of its own: were it a view of its chunk, a
 * record that is kept would keep the whole chunk.
 */
export class LineSplitter {
  /** No further line starts in the range. */
  isDone = false;
  private readonly endOffset: number;
  private offset: number;
  /** Whether the present line began before the range. */
  private isSkipping: boolean;
  private followsReturn = false;
  private partial: Buffer[] = [];
  private partialBytes = 0;
  private lineCount = 0;

  constructor(private readonly options: LineOptions) {
    const { start = 0, end = Infinity } = options;
    this.endOffset = end;
    this.offset = Math.max(0, start - 1);
    this.isSkipping = start > 0;
  }

  /** The lines that end in this chunk, which is not kept. */
  push(chunk: Buffer): string[] {
    const lines: string[] = [];
    if (chunk.length === 0) return lines;
    const characters = chunk.toString('latin1');
    const isPlain = isAscii(chunk);
    let at = this.followsReturn && chunk[0] === LINE_FEED ? 1 : 0;
    const find = (character: string): number => characters.indexOf(character, at) >>> 0;
    let [feed, carriageReturn] = [find('\n'), find('\r')];
    this.followsReturn = false;
    while (at < chunk.length && (this.partialBytes > 0 || this.offset + at < this.endOffset)) {
      if (feed < at) feed = find('\n');
      if (carriageReturn < at) carriageReturn = find('\r');
      const end = Math.min(feed, carriageReturn, chunk.length);
      if (this.isSkipping) this.isSkipping = end === chunk.length;
      else if (end === chunk.length || this.partialBytes > 0) {
        this.keep(chunk.subarray(at, end), this.offset + at);
        if (end < chunk.length) lines.push(this.finishPartial(this.offset + end));
      } else if (isPlain) {
        lines.push(chunk.toString('latin1', at, end));
        this.lineCount++;
      } else lines.push(this.decode(chunk, at, end, this.offset + at));
      at = Math.min(end + 1, chunk.length);
      if (end === carriageReturn) {
        this.followsReturn = at === chunk.length;
        if (at === feed) at++;
      }
    }
    this.isDone = this.partialBytes === 0 && this.offset + at >= this.endOffset;
    this.offset += chunk.length;
    return lines;
  }

  /** The last line, if nothing ended it. */
  end(): string[] {
    const line = this.partialBytes > 0 ? this.finishPartial(this.offset) : '';
    return line === '' ? [] : [line];
  }

  private keep(bytes: Buffer, offset: number): void {
    if (this.partialBytes + bytes.length > LIMITS.datasetLineBytes) {
      throw new HeddleError(
        'TOO_LARGE',
        `${this.place(offset - this.partialBytes)} is longer than the limit of ` +
          `${LIMITS.datasetLineBytes / 1024 ** 2} MB. Put each record on a line of its own.`,
      );
    }
    this.partial.push(Buffer.from(bytes));
    this.partialBytes += bytes.length;
  }

  private finishPartial(endOffset: number): string {
    const bytes = Buffer.concat(this.partial);
    this.partial = [];
    this.partialBytes = 0;
    return this.decode(bytes, 0, bytes.length, endOffset - bytes.length);
  }

  private decode(bytes: Buffer, start: number, end: number, offset: number): string {
    const line = bytes.toString('utf8', start, end);
    const { remedy } = this.options;
    if (remedy !== undefined && line.includes('\ufffd') && !isUtf8(bytes.subarray(start, end))) {
      throw new HeddleError('BAD_FILE', `${this.place(offset)} is not UTF-8 text. ${remedy}`);
    }
    this.lineCount++;
    return offset === 0 && line.startsWith('\ufeff') ? line.slice(1) : line;
  }

  private place(offset: number): string {
    const { name, start = 0 } = this.options;
    return `${name}, ${start === 0 ? `line ${this.lineCount + 1}` : `the line at byte ${offset}`},`;
  }
}
