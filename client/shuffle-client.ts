import { parseAddress } from '../lib/address';
import { serviceToken, SHUFFLE_SERVICE } from '../lib/auxiliary-service';
import { checkWhole, LIMITS } from '../lib/limits';
import { type Connection, isAnswer, isInterruption, type Stub } from '../lib/rpc/connection';
import { Backoff, retrying } from '../lib/rpc/retry';
import { containerCa } from '../lib/tls/ca-file';
import type { CallOptions } from './options';
import { NodePool } from './rpc/node-pool';
import { ShuffleServiceDefinition } from './rpc/services';

const MOST_CONNECTIONS = 256;

export interface ShuffleClientOptions {
  readonly applicationId: string;
  /** What its launch contexts have as `serviceData.shuffle`: at least 16 random bytes. */
  readonly secret: Uint8Array;
  /** Outside a container, pass `AmRmClient.ca`. Default: what HEDDLE_CA_FILE holds, if it is set. */
  readonly ca?: string | undefined;
  /** How long a call keeps trying a node that does not answer. Default: 30 s. */
  readonly outageTimeoutMs?: number | undefined;
}

export interface ShuffleReadOptions extends CallOptions {
  /** In bytes. Default: 0. */
  readonly offset?: number | undefined;
  /** Default: up to the file's end. */
  readonly length?: number | undefined;
}

/** A range of a file, in bytes. */
export interface ShuffleBlock {
  readonly name: string;
  readonly offset: number;
  readonly length: number;
}

type ShuffleStub = Stub<typeof ShuffleServiceDefinition>;

function checkRange(offset: number, length: number): void {
  checkWhole('The offset', offset, Number.MAX_SAFE_INTEGER);
  checkWhole('The length', length, Number.MAX_SAFE_INTEGER);
}

/** What is left of the blocks once their first `bytes` have come. */
function blocksAfter(blocks: readonly ShuffleBlock[], bytes: number): ShuffleBlock[] {
  let left = bytes;
  return blocks.flatMap(({ name, offset, length }) => {
    const taken = Math.min(left, length);
    left -= taken;
    if (taken > 0 && taken === length) return [];
    return [{ name, offset: offset + taken, length: length - taken }];
  });
}

/** Reads the files that an application's containers have left in `LOCAL_DIRS`, from any node. */
export class ShuffleClient {
  private readonly pool: NodePool;
  private readonly token: string;
  private readonly outageTimeoutMs: number;

  constructor({ applicationId, secret, ca, outageTimeoutMs = 30_000 }: ShuffleClientOptions) {
    this.pool = new NodePool(MOST_CONNECTIONS, ca ?? containerCa());
    this.token = serviceToken(SHUFFLE_SERVICE, applicationId, secret);
    this.outageTimeoutMs = outageTimeoutMs;
  }

  /** Yields the whole range or throws. If the node restarts, it goes on where it was. */
  async *read(
    nodeId: string,
    name: string,
    { offset = 0, length, signal }: ShuffleReadOptions = {},
  ): AsyncGenerator<Uint8Array, void> {
    checkRange(offset, length ?? 0);
    yield* this.follow(nodeId, signal, (node, taken) => {
      const left = length === undefined ? undefined : length - taken;
      return node.readShuffleFile({ name, offset: offset + taken, length: left }, { signal });
    });
  }

  /**
   * The same for many ranges on one node, which is far faster if they are small. Their bytes follow
   * one another, in pieces that ignore where each ends.
   */
  async *readBlocks(
    nodeId: string,
    blocks: readonly ShuffleBlock[],
    { signal }: CallOptions = {},
  ): AsyncGenerator<Uint8Array, void> {
    for (const { offset, length } of blocks) checkRange(offset, length);
    for (let first = 0; first < blocks.length; first += LIMITS.shuffleBlocksPerCall) {
      const some = blocks.slice(first, first + LIMITS.shuffleBlocksPerCall);
      yield* this.follow(nodeId, signal, (node, taken) =>
        node.readShuffleBlocks({ blocks: blocksAfter(some, taken) }, { signal }),
      );
    }
  }

  /** Frees a node's disk before the application ends. A name that is not there is no failure. */
  async remove(
    nodeId: string,
    names: readonly string[],
    { signal }: CallOptions = {},
  ): Promise<void> {
    parseAddress(nodeId);
    await this.pool.use(nodeId, async (connection) => {
      const node = connection.stub(ShuffleServiceDefinition, () => this.token);
      for (let first = 0; first < names.length; first += LIMITS.shuffleBlocksPerCall) {
        const request = { names: names.slice(first, first + LIMITS.shuffleBlocksPerCall) };
        const options = { forMs: this.outageTimeoutMs, signal };
        await retrying(() => node.removeShuffleFiles(request, { signal }), options);
      }
    });
  }

  /** Drops the connections. Idle ones do not keep a process alive. */
  close(): void {
    this.pool.close();
  }

  /** `open` is told how many bytes have come, and asks for the rest. */
  private async *follow(
    nodeId: string,
    signal: AbortSignal | undefined,
    open: (node: ShuffleStub, taken: number) => AsyncIterable<{ data: Uint8Array }>,
  ): AsyncGenerator<Uint8Array, void> {
    parseAddress(nodeId);
    let release = (): void => undefined;
    const released = new Promise<void>((resolve) => (release = resolve));
    try {
      const connection = await this.borrow(nodeId, released);
      const node = connection.stub(ShuffleServiceDefinition, () => this.token);
      let taken = 0;
      const outage = new Backoff({ forMs: this.outageTimeoutMs, signal });
      // A busy node has lost nothing, however long its queue.
      const turn = new Backoff({ forMs: Infinity, signal });
      for (;;) {
        try {
          for await (const { data } of open(node, taken)) {
            taken += data.length;
            yield data;
          }
          return;
        } catch (error) {
          if (isAnswer(error) || isInterruption(error)) outage.reset();
          await (isAnswer(error) ? turn : outage).after(error);
        }
      }
    } finally {
      release();
    }
  }

  private borrow(nodeId: string, until: Promise<void>): Promise<Connection> {
    return new Promise((resolve, reject) => {
      const hold = (connection: Connection): Promise<void> => {
        resolve(connection);
        return until;
      };
      this.pool.use(nodeId, hold).catch(reject);
    });
  }
}
