import { parseAddress } from '../lib/address';
import { serviceToken, SHUFFLE_SERVICE } from '../lib/auxiliary-service';
import { checkWhole } from '../lib/limits';
import type { Connection } from '../lib/rpc/connection';
import { resuming } from '../lib/rpc/retry';
import type { CallOptions } from './options';
import { NodePool } from './rpc/node-pool';
import { ShuffleServiceDefinition } from './rpc/services';

const MOST_CONNECTIONS = 256;

export interface ShuffleClientOptions {
  readonly applicationId: string;
  /** What its launch contexts have as `serviceData.shuffle`: at least 16 random bytes. */
  readonly secret: Uint8Array;
  /** How long a read keeps trying a node that is busy or does not answer. Default: 30 s. */
  readonly outageTimeoutMs?: number | undefined;
}

export interface ShuffleReadOptions extends CallOptions {
  /** In bytes. Default: 0. */
  readonly offset?: number | undefined;
  /** Default: up to the file's end. */
  readonly length?: number | undefined;
}

/** Reads the files that an application's containers have left in `LOCAL_DIRS`, from any node. */
export class ShuffleClient {
  private readonly pool = new NodePool(MOST_CONNECTIONS);
  private readonly token: string;
  private readonly outageTimeoutMs: number;

  constructor({ applicationId, secret, outageTimeoutMs = 30_000 }: ShuffleClientOptions) {
    this.token = serviceToken(SHUFFLE_SERVICE, applicationId, secret);
    this.outageTimeoutMs = outageTimeoutMs;
  }

  /** Yields the whole range or throws. If the node restarts, it goes on where it was. */
  async *read(
    nodeId: string,
    name: string,
    { offset = 0, length, signal }: ShuffleReadOptions = {},
  ): AsyncGenerator<Uint8Array, void> {
    parseAddress(nodeId);
    checkWhole('The offset', offset, Number.MAX_SAFE_INTEGER);
    checkWhole('The length', length ?? 0, Number.MAX_SAFE_INTEGER);
    let release = (): void => undefined;
    const released = new Promise<void>((resolve) => (release = resolve));
    try {
      const connection = await this.borrow(nodeId, released);
      const node = connection.stub(ShuffleServiceDefinition, () => this.token);
      let taken = 0;
      const open = (): AsyncIterable<{ data: Uint8Array }> => {
        const left = length === undefined ? undefined : length - taken;
        return node.readShuffleFile({ name, offset: offset + taken, length: left }, { signal });
      };
      for await (const { data } of resuming(open, { forMs: this.outageTimeoutMs, signal })) {
        taken += data.length;
        yield data;
      }
    } finally {
      release();
    }
  }

  /** Drops the connections. Idle ones do not keep a process alive. */
  close(): void {
    this.pool.close();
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
