import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { LIMITS } from '../../../lib/limits';
import { describeSystemError } from '../../../lib/text-file';

/** Larger output goes to the file store, and the journal only names it. */
export const INLINE_OUTPUT_BYTES = 16 * 1024;

export type CapturedOutput =
  | { readonly kind: 'inline'; readonly bytes: Buffer }
  | { readonly kind: 'spilled'; readonly path: string; readonly size: number }
  | { readonly kind: 'lost'; readonly why: string };

/** One stream of one task: in memory while it is small, then in a file. */
export class OutputCapture {
  private chunks: Buffer[] = [];
  private size = 0;
  private descriptor: number | undefined;
  private failure: string | undefined;

  constructor(private readonly spillPath: string) {}

  /** Writes synchronously, so that a task cannot print faster than the disk takes it. */
  add(bytes: Buffer): void {
    if (this.failure !== undefined) return;
    this.size += bytes.length;
    if (this.size <= INLINE_OUTPUT_BYTES) this.chunks.push(Buffer.from(bytes));
    else if (this.size > LIMITS.uploadBytes) {
      this.failure = `it is above the limit of ${LIMITS.uploadBytes} bytes`;
    } else {
      try {
        this.descriptor ??= openSync(this.spillPath, 'w', 0o600);
        for (const chunk of [...this.chunks, bytes]) writeFileSync(this.descriptor, chunk);
        this.chunks = [];
      } catch (error) {
        this.failure = describeSystemError(error);
      }
    }
  }

  finish(): CapturedOutput {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    if (this.failure !== undefined) {
      rmSync(this.spillPath, { force: true });
      return { kind: 'lost', why: this.failure };
    }
    return this.descriptor === undefined
      ? { kind: 'inline', bytes: Buffer.concat(this.chunks) }
      : { kind: 'spilled', path: this.spillPath, size: this.size };
  }
}
