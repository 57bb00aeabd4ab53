/** An executor's calls to other nodes' shuffle services. */
import { type ShuffleBlock, ShuffleClient } from '../../../../client';
import { invariant } from '../../../../lib/errors';
import { requireVariable } from '../../container';

const CALLS_AT_ONCE = 8;
/** Enough for a NodeManager to restart. Giving up too soon costs only work, and never a result. */
const NODE_OUTAGE_MS = 3000;

export function connectToShuffle(secret: Uint8Array): ShuffleClient {
  const applicationId = requireVariable('HEDDLE_APPLICATION_ID');
  return new ShuffleClient({ applicationId, secret, outageTimeoutMs: NODE_OUTAGE_MS });
}

export class Fetcher {
  private free = CALLS_AT_ONCE;
  /** Bounded by the windows that one task reads ahead. */
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly client: Pick<ShuffleClient, 'readBlocks'>) {}

  /** The result has its memory to itself, so it can be handed to another thread. */
  async fetch(
    nodeId: string,
    blocks: readonly ShuffleBlock[],
    signal: AbortSignal,
  ): Promise<Uint8Array<ArrayBuffer>> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      signal.throwIfAborted();
      const bytes = new Uint8Array(blocks.reduce((sum, { length }) => sum + length, 0));
      let filled = 0;
      for await (const piece of this.client.readBlocks(nodeId, blocks, { signal })) {
        bytes.set(piece, filled);
        filled += piece.length;
      }
      invariant(filled === bytes.length, 'a node sends every byte or fails');
      return bytes;
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.free++;
    }
  }
}
