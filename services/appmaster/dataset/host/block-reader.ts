/** Reads a task's shuffle blocks in order: those of its own node from disk, and the rest ahead of need. */
import { closeSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import type { ShuffleBlock } from '../../../../client';
import { HeddleError, quote } from '../../../../lib/errors';
import { LIMITS } from '../../../../lib/limits';
import type { PlacedBlock } from '../seam';

/** Of the remote bytes in a window, which makes one call to each node that holds some of them. */
const LARGEST_WINDOW_BYTES = 4 * 1024 * 1024;
/** Beyond the one being read. Each is taken whole, so a slow task never holds a node's stream open. */
const WINDOWS_AHEAD = 2;

export interface BlockSources {
  readonly nodeId: string;
  readonly shuffleFolder: string;
  /** Resolves with the bytes of all the blocks, back to back. */
  readonly fetch: (nodeId: string, blocks: readonly ShuffleBlock[]) => Promise<Uint8Array>;
}

interface Window {
  readonly parts: readonly PlacedBlock[];
  /** By node: its reply, and how much of that has been read. */
  readonly replies: Map<string, { readonly bytes: Promise<Uint8Array>; taken: number }>;
}

function* cutIntoWindows(
  blocks: Iterable<PlacedBlock>,
  nodeId: string,
  windowBytes: number,
): Generator<PlacedBlock[]> {
  let parts: PlacedBlock[] = [];
  let room = windowBytes;
  for (const { location, name, offset, length } of blocks) {
    for (let done = 0; done < length;) {
      const isRemote = location !== nodeId;
      const partLength = isRemote ? Math.min(length - done, room) : length;
      parts.push({ location, name, offset: offset + done, length: partLength });
      done += partLength;
      if (isRemote) room -= partLength;
      if (room > 0 && parts.length < LIMITS.shuffleBlocksPerCall) continue;
      yield parts;
      [parts, room] = [[], windowBytes];
    }
  }
  if (parts.length > 0) yield parts;
}

function request(parts: readonly PlacedBlock[], { nodeId, fetch }: BlockSources): Window {
  const byNode = new Map<string, ShuffleBlock[]>();
  for (const { location, ...block } of parts) {
    if (location !== nodeId && !byNode.get(location)?.push(block)) byNode.set(location, [block]);
  }
  const replies: Window['replies'] = new Map();
  for (const [location, blocks] of byNode) {
    const bytes = fetch(location, blocks);
    // A failure is thrown in its block's turn, which may never come.
    bytes.catch(() => undefined);
    replies.set(location, { bytes, taken: 0 });
  }
  return { parts, replies };
}

/** The task's thread has nothing else to do meanwhile, so it reads without a promise. */
function* readOwn(folder: string, block: ShuffleBlock): Generator<Uint8Array> {
  const { name, offset, length } = block;
  const file = openSync(join(folder, name), 'r');
  try {
    for (let done = 0; done < length;) {
      const buffer = Buffer.allocUnsafe(Math.min(LIMITS.chunkBytes, length - done));
      const count = readSync(file, buffer, 0, buffer.length, offset + done);
      if (count === 0) throw new HeddleError('WRONG_OFFSET', `${quote(name)} is cut short.`);
      done += count;
      yield buffer.subarray(0, count);
    }
  } finally {
    closeSync(file);
  }
}

/** `TaskContext.fetch`, where a location is a node's id. */
export async function* readBlocks(
  blocks: Iterable<PlacedBlock>,
  aheadBytes: number,
  sources: BlockSources,
): AsyncGenerator<Uint8Array, void> {
  const windowBytes = Math.min(LARGEST_WINDOW_BYTES, Math.ceil(aheadBytes / (WINDOWS_AHEAD + 1)));
  const upcoming = cutIntoWindows(blocks, sources.nodeId, windowBytes);
  const windows: Window[] = [];
  for (;;) {
    while (windows.length <= WINDOWS_AHEAD) {
      const next = upcoming.next();
      if (next.done) break;
      windows.push(request(next.value, sources));
    }
    const window = windows.shift();
    if (!window) return;
    for (const part of window.parts) {
      const reply = window.replies.get(part.location);
      if (reply) yield (await reply.bytes).subarray(reply.taken, (reply.taken += part.length));
      else yield* readOwn(sources.shuffleFolder, part);
    }
  }
}
