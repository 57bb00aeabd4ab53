/**
 * A journal file is the line `heddle-journal 1`, then one frame for each append:
 *
 *     u32 payload length, u32 CRC-32 of the payload, then for each entry: u32 length, bytes
 *
 * Numbers are big-endian. An offset counts bytes from the first frame.
 */
import type { FileHandle } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { LIMITS } from '../../../lib/limits';

export const JOURNAL_HEADER = Buffer.from('heddle-journal 1\n');
const FRAME_HEADER_BYTES = 8;
export const LARGEST_FRAME_BYTES = FRAME_HEADER_BYTES + LIMITS.journalAppendBytes;

export function payloadBytes(entries: readonly Uint8Array[]): number {
  return entries.reduce((sum, entry) => sum + 4 + entry.length, 0);
}

export function encodeFrame(entries: readonly Uint8Array[]): Buffer {
  const frame = Buffer.allocUnsafe(FRAME_HEADER_BYTES + payloadBytes(entries));
  let position = FRAME_HEADER_BYTES;
  for (const entry of entries) {
    position = frame.writeUInt32BE(entry.length, position);
    frame.set(entry, position);
    position += entry.length;
  }
  frame.writeUInt32BE(frame.length - FRAME_HEADER_BYTES, 0);
  frame.writeUInt32BE(crc32(frame.subarray(FRAME_HEADER_BYTES)), 4);
  return frame;
}

/** The size that the frame at `start` claims to have, or 0 if its header is not all there. */
export function claimedFrameBytes(bytes: Buffer, start: number): number {
  return start + FRAME_HEADER_BYTES > bytes.length
    ? 0
    : FRAME_HEADER_BYTES + bytes.readUInt32BE(start);
}

/** Undefined unless a whole, intact frame lies at `start`. */
function entriesAt(bytes: Buffer, start: number): Buffer[] | undefined {
  const size = claimedFrameBytes(bytes, start);
  if (size <= FRAME_HEADER_BYTES || start + size > bytes.length) return undefined;
  const payload = bytes.subarray(start + FRAME_HEADER_BYTES, start + size);
  if (crc32(payload) !== bytes.readUInt32BE(start + 4)) return undefined;
  const entries: Buffer[] = [];
  for (let position = 0; position < payload.length;) {
    const end =
      position + 4 > payload.length ? Infinity : position + 4 + payload.readUInt32BE(position);
    if (end > payload.length) return undefined;
    entries.push(payload.subarray(position + 4, end));
    position = end;
  }
  return entries;
}

/** Whether an intact frame follows a bad one at the start, whose length may be what is wrong. */
export function holdsLaterFrame(bytes: Buffer): boolean {
  if (entriesAt(bytes, claimedFrameBytes(bytes, 0))) return true;
  for (let start = FRAME_HEADER_BYTES; start < bytes.length; start++) {
    const isLast = start + claimedFrameBytes(bytes, start) === bytes.length;
    if (isLast && entriesAt(bytes, start)) return true;
  }
  return false;
}

export async function readBytes(file: FileHandle, offset: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(
    Buffer.allocUnsafe(length),
    0,
    length,
    JOURNAL_HEADER.length + offset,
  );
  return buffer.subarray(0, bytesRead);
}

export interface Batch {
  readonly entries: readonly Buffer[];
  readonly nextOffset: number;
}

/** The intact frames from `offset`, about a chunk's worth. With none, `nextOffset` is `offset`. */
export async function readBatch(file: FileHandle, offset: number, end: number): Promise<Batch> {
  let bytes = await readBytes(file, offset, Math.min(end - offset, LIMITS.chunkBytes));
  const firstSize = claimedFrameBytes(bytes, 0);
  if (firstSize > bytes.length && firstSize <= Math.min(end - offset, LARGEST_FRAME_BYTES)) {
    bytes = await readBytes(file, offset, firstSize);
  }
  const frames: Buffer[][] = [];
  let position = 0;
  for (let entries = entriesAt(bytes, 0); entries; entries = entriesAt(bytes, position)) {
    frames.push(entries);
    position += claimedFrameBytes(bytes, position);
  }
  return { entries: frames.flat(), nextOffset: offset + position };
}
