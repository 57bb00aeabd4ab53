/** The client side of `@grpc/grpc-js`, on the modelled network. */
import { EventEmitter } from 'node:events';
import { Call, type Dialling } from '../world/call';
import { Metadata, type Status, status } from '../world/status';
import { here } from '../world/world';

export { Metadata, status };

/** A base class of the product's, for TLS, which no run speaks. */
export const ChannelCredentials = Object;

export const credentials = { createInsecure: (): object => ({}) };

type Serialize = (message: unknown) => Buffer;
type Deserialize = (bytes: Buffer) => unknown;
interface Options {
  readonly deadline: number;
}

class ClientEnd extends EventEmitter {
  private readonly call: Call;
  private readonly inbox: Buffer[] = [];

  constructor(
    dialling: Omit<Dialling, 'client' | 'timeoutMs'>,
    { deadline }: Options,
    private readonly serialize: Serialize,
    private readonly deserialize: Deserialize,
  ) {
    super();
    const { world, process: client } = here();
    const timeoutMs = deadline - world.wallClockMs(client.machine);
    this.call = new Call(
      world.network,
      { ...dialling, client, timeoutMs },
      {
        accepted: () => this.emit('metadata'),
        message: (bytes) => {
          this.inbox.push(bytes);
          this.emit('readable');
        },
        ended: (final) => this.emit('status', final),
      },
    );
    this.call.start();
  }

  read(): unknown {
    const bytes = this.inbox.shift();
    return bytes ? this.deserialize(bytes) : null;
  }

  write(message: unknown): boolean {
    this.call.send(this.serialize(message));
    return true;
  }

  cancel(): void {
    this.call.cancel();
  }
}

export class Client {
  private readonly address: string;

  constructor(target: string) {
    this.address = target.replace(/^dns:/, '');
  }

  makeUnaryRequest(
    path: string,
    serialize: Serialize,
    deserialize: Deserialize,
    message: unknown,
    metadata: Metadata,
    options: Options,
    done: (failure: Status | null, response?: unknown) => void,
  ): ClientEnd {
    const { address } = this;
    const dialling = { address, path, metadata, request: serialize(message), isUnary: true };
    const call = new ClientEnd(dialling, options, serialize, deserialize);
    return call.once('status', (final: Status) => {
      if (final.code === status.OK) done(null, call.read());
      else done(final);
    });
  }

  makeServerStreamRequest(
    path: string,
    serialize: Serialize,
    deserialize: Deserialize,
    message: unknown,
    metadata: Metadata,
    options: Options,
  ): ClientEnd {
    const { address } = this;
    const dialling = { address, path, metadata, request: serialize(message), isUnary: false };
    return new ClientEnd(dialling, options, serialize, deserialize);
  }

  makeBidiStreamRequest(
    path: string,
    serialize: Serialize,
    deserialize: Deserialize,
    metadata: Metadata,
    options: Options,
  ): ClientEnd {
    const dialling = { address: this.address, path, metadata, request: undefined, isUnary: false };
    return new ClientEnd(dialling, options, serialize, deserialize);
  }

  close(): void {
    // As in grpc-js, the calls under way go on.
  }
}
