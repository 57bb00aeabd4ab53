/** Brings a reducer's blocks, always in the order of their map partitions: results repeat exactly. */
import { cancelled } from '../../../../lib/async';
import type { Block } from '../plan/messages';
import { FetchFailure } from '../seam';
import type { Task } from '../task/task';
import { FRAME_HEADER_BYTES } from './block-store';

const MOST_AHEAD = 4;
/** A larger block is fetched in ranges of this size, so a slow reducer holds no stream open. */
const LARGEST_RANGE_BYTES = 1024 * 1024;
const SMALLEST_RANGE_BYTES = 256;

function* rangesOf(blocks: readonly Block[], rangeBytes: number): Generator<Block> {
  for (const [location, name, offset, length, mapPartition] of blocks) {
    for (let done = 0; done < length; done += rangeBytes) {
      yield [location, name, offset + done, Math.min(rangeBytes, length - done), mapPartition];
    }
  }
}

async function fetchRange(range: Block, stageKey: string, { context }: Task): Promise<Buffer> {
  const [location, name, offset, length, mapPartition] = range;
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  try {
    for await (const chunk of context.fetch(location, name, offset, length)) {
      bytes.set(chunk, filled);
      filled += chunk.length;
    }
    if (filled < length) throw new Error(`${name} ended ${length - filled} bytes early.`);
    return bytes;
  } catch (error) {
    throw context.signal.aborted
      ? cancelled()
      : new FetchFailure(location, stageKey, mapPartition, error);
  }
}

async function* fetchAhead(
  blocks: readonly Block[],
  stageKey: string,
  task: Task,
): AsyncGenerator<Buffer> {
  const fairBytes = Math.max(SMALLEST_RANGE_BYTES, Math.floor(task.shareBytes / 4 / MOST_AHEAD));
  const ahead: Promise<Buffer>[] = [];
  for (const range of rangesOf(blocks, Math.min(LARGEST_RANGE_BYTES, fairBytes))) {
    const fetched = fetchRange(range, stageKey, task);
    // Its failure is raised in its turn, or not at all if the task has ended by then.
    fetched.catch(() => undefined);
    const oldest = ahead.push(fetched) >= MOST_AHEAD ? ahead.shift() : undefined;
    if (oldest !== undefined) yield await oldest;
  }
  for (const fetched of ahead) yield await fetched;
}

/** The bodies of the blocks' frames. */
export async function* fetchFrames(
  blocks: readonly Block[],
  stageKey: string,
  task: Task,
): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  let bodyBytes: number | undefined;
  let missing = FRAME_HEADER_BYTES;
  for await (const bytes of fetchAhead(blocks, stageKey, task)) {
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
