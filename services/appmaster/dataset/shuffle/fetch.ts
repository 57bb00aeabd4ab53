/** Brings a reducer's blocks, always in the order of their map partitions: results repeat exactly. */
import { cancelled } from '../../../../lib/async';
import type { Block } from '../plan/messages';
import { FetchFailure } from '../seam';
import type { Task } from '../task/task';
import { FRAME_HEADER_BYTES } from './block-store';

export async function* fetchBytes(
  blocks: readonly Block[],
  stageKey: string,
  { context, shareBytes }: Task,
): AsyncGenerator<Buffer> {
  const placed = blocks.map(([location, name, offset, length]) => ({
    location,
    name,
    offset,
    length,
  }));
  let [blocksRead, bytesRead] = [0, 0];
  try {
    for await (const piece of context.fetch(placed, shareBytes / 4)) {
      bytesRead += piece.length;
      if (bytesRead === placed[blocksRead]?.length) [blocksRead, bytesRead] = [blocksRead + 1, 0];
      yield Buffer.from(piece.buffer, piece.byteOffset, piece.length);
    }
    if (blocksRead < blocks.length) throw new Error('A block ended early.');
  } catch (error) {
    const [location = '', , , , mapPartition = 0] = blocks[blocksRead] ?? [];
    throw context.signal.aborted
      ? cancelled()
      : new FetchFailure(location, stageKey, mapPartition, error);
  }
}

/** The bodies of the blocks' frames. */
export function fetchFrames(
  blocks: readonly Block[],
  stageKey: string,
  task: Task,
): AsyncGenerator<Buffer> {
  return bodiesOf(fetchBytes(blocks, stageKey, task));
}

/** The bodies of frames whose bytes may be cut anywhere. */
export async function* bodiesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  let bodyBytes: number | undefined;
  let missing = FRAME_HEADER_BYTES;
  for await (const bytes of chunks) {
    for (let at = 0; at < bytes.length;) {
      const piece = bytes.subarray(at, at + missing);
      at += piece.length;
      missing -= piece.length;
      pieces.push(piece);
      if (missing > 0) break;
      const whole = pieces.length === 1 ? piece : Buffer.concat(pieces);
      pieces = [];
      if (bodyBytes !== undefined) yield whole;
      bodyBytes = bodyBytes === undefined ? whole.readUInt32LE() : undefined;
      missing = bodyBytes ?? FRAME_HEADER_BYTES;
    }
  }
}
