import { cancelled } from '../../lib/async';
import { HeddleError } from '../../lib/errors';
import { DEFAULT_UNARY_TIMEOUT_MS, type Stub, type TwoWayStream } from '../../lib/rpc/connection';
import type {
  AllocateRequest,
  AllocateResponse,
  AllocateStreamRequest,
  AllocateStreamResponse,
  ApplicationMasterServiceDefinition,
} from '../../lib/rpc/generated/heddle/v1/application_master';

interface Waiter {
  resolve(reply: AllocateResponse): void;
  reject(error: unknown): void;
}

/** One stream of Allocate calls, with doorbells in between. Once it has ended, open another. */
export class AllocateStream {
  isOpen = true;
  private readonly closing = new AbortController();
  private readonly stream: TwoWayStream<AllocateStreamRequest, AllocateStreamResponse>;
  private waiter: Waiter | undefined;

  /** It also rings when it ends, since doorbells may have been lost with it. */
  constructor(
    rm: Stub<typeof ApplicationMasterServiceDefinition>,
    signal: AbortSignal | undefined,
    private readonly ring: () => void,
  ) {
    const signals = signal ? [signal, this.closing.signal] : [this.closing.signal];
    this.stream = rm.allocateStream({ signal: AbortSignal.any(signals) });
    this.read().catch((error: unknown) => this.close(error));
  }

  /** One at a time. */
  async call(request: AllocateRequest): Promise<AllocateResponse> {
    const late = setTimeout(() => {
      this.close(new HeddleError('TIMEOUT', 'The ResourceManager did not answer in time.'));
    }, DEFAULT_UNARY_TIMEOUT_MS);
    try {
      return await new Promise((resolve, reject) => {
        this.waiter = { resolve, reject };
        this.stream.send({ request });
      });
    } finally {
      clearTimeout(late);
      this.waiter = undefined;
    }
  }

  close(cause: unknown = cancelled()): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.closing.abort();
    this.waiter?.reject(cause);
    this.ring();
  }

  private async read(): Promise<never> {
    for await (const { reply } of this.stream.responses) {
      if (reply) this.waiter?.resolve(reply);
      else this.ring();
    }
    throw new HeddleError('UNAVAILABLE', 'The ResourceManager ended the stream.');
  }
}
