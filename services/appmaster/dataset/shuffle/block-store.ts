import { readSync } from 'node:fs';
import { invariant } from '../../../../lib/errors';
import { BATCH_BYTES, type Task } from '../task/task';
import { Encoder } from '../values/encoder';

/** A frame is its body's length in this many bytes, then the body: whole pairs, encoded. */
export const FRAME_HEADER_BYTES = 4;
const SMALLEST_FRAME_BYTES = 64;

type Frame = Buffer | { readonly offset: number; readonly length: number };

/** Numbered lists of pairs. What does not fit in memory goes to one spill file. */
export class BlockStore {
  largestFrameBytes = 0;
  private readonly frames: Frame[][] = [];
  private readonly open: (Encoder | undefined)[];
  private readonly frameBytes: number;
  private spareBytes: number;
  private file: number | undefined;
  private fileBytes = 0;

  /** Half of `memoryBytes` is for the frames being filled, of `openBlocks` lists at once. */
  constructor(
    private readonly task: Task,
    openBlocks: number,
    memoryBytes: number,
  ) {
    // An encoder's buffer grows by doubling, so it may be twice the size of its frame.
    const fairBytes = Math.max(SMALLEST_FRAME_BYTES, memoryBytes / 4 / openBlocks);
    this.frameBytes = Math.min(BATCH_BYTES, fairBytes);
    this.spareBytes = memoryBytes / 2;
    this.open = new Array<Encoder | undefined>(openBlocks).fill(undefined);
  }

  add(block: number, key: unknown, value: unknown): void {
    const encoder = this.begin(block);
    encoder.writePair(key, value);
    this.end(block, encoder);
  }

  /** Write one pair to the result, then call `end`. */
  begin(block: number): Encoder {
    const encoder = (this.open[block] ??= new Encoder());
    encoder.length ||= FRAME_HEADER_BYTES;
    return encoder;
  }

  end(block: number, encoder: Encoder): void {
    if (encoder.length >= this.frameBytes) this.seal(block, encoder);
  }

  /** Frees the memory in which the block was being filled. */
  finish(block: number): void {
    const encoder = this.open[block];
    if (encoder !== undefined && encoder.length > 0) this.seal(block, encoder);
    this.open[block] = undefined;
  }

  /** With their headers, in the order of writing. Each is valid until the next is asked for. */
  *framesOf(block: number): Generator<Buffer, void> {
    this.finish(block);
    let buffer = Buffer.alloc(0);
    for (const frame of this.frames[block] ?? []) {
      if (Buffer.isBuffer(frame)) yield frame;
      else {
        if (buffer.length < frame.length) buffer = Buffer.allocUnsafe(frame.length + 1024);
        const size = readSync(this.file ?? -1, buffer, 0, frame.length, frame.offset);
        invariant(size === frame.length, 'a spill file holds what was written to it');
        yield buffer.subarray(0, size);
      }
    }
  }

  *bodiesOf(block: number): Generator<Buffer, void> {
    for (const frame of this.framesOf(block)) yield frame.subarray(FRAME_HEADER_BYTES);
  }

  discard(): void {
    if (this.file !== undefined) this.task.removeFile(this.file);
    this.file = undefined;
    this.frames.length = 0;
  }

  private seal(block: number, encoder: Encoder): void {
    const { length, written } = encoder;
    written.writeUInt32LE(length - FRAME_HEADER_BYTES);
    this.largestFrameBytes = Math.max(this.largestFrameBytes, length);
    const frames = (this.frames[block] ??= []);
    if (length <= this.spareBytes) {
      this.spareBytes -= length;
      frames.push(Buffer.from(written));
    } else {
      this.file ??= this.task.createFile('spill').file;
      this.task.append(this.file, written);
      frames.push({ offset: this.fileBytes, length });
      this.fileBytes += length;
    }
    encoder.length = 0;
    // Else every block that ever had a large record would keep room for one.
    if (length > 2 * this.frameBytes + 1024) this.open[block] = undefined;
  }
}
