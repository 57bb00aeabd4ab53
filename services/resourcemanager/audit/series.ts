/** Lines of text in a few files of bounded size: NAME.jsonl, then the older NAME.1.jsonl and so on. */
import { closeSync, fstatSync, openSync, read, readSync, renameSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { errorCode } from '../../../lib/errors';

const FILES = 4;
const READ_BYTES = 64 * 1024;
const NEWLINE = 0x0a;
const readAt = promisify(read);

function unlessMissing<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

async function* linesBackwards(descriptor: number, size: number): AsyncGenerator<string> {
  let rest = Buffer.alloc(0);
  for (let end = size; end > 0; end -= READ_BYTES) {
    const start = Math.max(0, end - READ_BYTES);
    const { buffer } = await readAt(descriptor, Buffer.alloc(end - start), 0, end - start, start);
    // No entry is as long as one read, so a longer line is damage and need not be held whole.
    rest = Buffer.concat([buffer, rest.subarray(0, READ_BYTES)]);
    for (let at = rest.lastIndexOf(NEWLINE); at >= 0; at = rest.lastIndexOf(NEWLINE)) {
      if (at + 1 < rest.length) yield rest.toString('utf8', at + 1);
      rest = rest.subarray(0, at);
    }
  }
  if (rest.length > 0) yield rest.toString();
}

export class Series {
  private open: { readonly descriptor: number; size: number } | undefined;

  constructor(
    private readonly folder: string,
    private readonly name: string,
    private readonly limitBytes: number,
  ) {}

  /** Written before it returns, so that the death of the process loses nothing. */
  append(line: string): void {
    try {
      const length = Buffer.byteLength(line) + 1;
      let file = this.current();
      if (file.size > 0 && file.size + length > this.limitBytes / FILES) file = this.rotate();
      const bytes = Buffer.from(`${line}\n`);
      for (let done = 0; done < length;) done += writeSync(file.descriptor, bytes, done);
      file.size += length;
    } catch (error) {
      // Opening it again ends a line that was left half written.
      this.close();
      throw error;
    }
  }

  /** The lines that are there when the first is asked for, whatever is rotated meanwhile. */
  async *newestFirst(): AsyncGenerator<string> {
    const files: { descriptor: number; size: number }[] = [];
    try {
      for (let age = 0; age < FILES; age++) {
        const descriptor = unlessMissing(() => openSync(this.pathOf(age), 'r'));
        if (descriptor !== undefined) files.push({ descriptor, size: fstatSync(descriptor).size });
      }
      for (const { descriptor, size } of files) yield* linesBackwards(descriptor, size);
    } finally {
      for (const { descriptor } of files) closeSync(descriptor);
    }
  }

  close(): void {
    const { open } = this;
    this.open = undefined;
    if (open) closeSync(open.descriptor);
  }

  private pathOf(age: number): string {
    return join(this.folder, `${this.name}${age === 0 ? '' : `.${age}`}.jsonl`);
  }

  private current(): { readonly descriptor: number; size: number } {
    if (this.open) return this.open;
    const descriptor = openSync(this.pathOf(0), 'a+', 0o600);
    const file = (this.open = { descriptor, size: fstatSync(descriptor).size });
    const last = Buffer.from([NEWLINE]);
    if (file.size > 0) readSync(descriptor, last, 0, 1, file.size - 1);
    if (last[0] !== NEWLINE) file.size += writeSync(descriptor, '\n');
    return file;
  }

  private rotate(): { readonly descriptor: number; size: number } {
    this.close();
    for (let age = FILES - 1; age > 0; age--) {
      unlessMissing(() => renameSync(this.pathOf(age - 1), this.pathOf(age)));
    }
    return this.current();
  }
}
