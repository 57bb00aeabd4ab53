import { EventEmitter } from 'node:events';
import type { MethodDefinition } from '../../lib/rpc/definition';
import type { Call } from './call';
import { type Metadata, OK, type Status } from './status';
import type { Process } from './world';

/** A call as its handler sees it, with the parts of grpc-js's server calls that `lib/rpc` uses. */
export class ServerEnd extends EventEmitter {
  cancelled = false;
  writableEnded = false;
  readonly request: Buffer;
  readonly metadata: Metadata;
  private readonly inbox: Buffer[] = [];
  private readonly taps: ((answer: Buffer) => void)[];

  constructor(
    private readonly call: Call,
    readonly server: Process,
    readonly method: MethodDefinition,
  ) {
    super();
    this.request = call.dialling.request ?? Buffer.alloc(0);
    this.metadata = call.dialling.metadata;
    this.taps = call.network.taps.flatMap((tap) => tap(this) ?? []);
    this.on('error', (refusal: Status) => this.end(refusal));
  }

  get client(): Process {
    return this.call.dialling.client;
  }

  getPeer(): string {
    return `${this.client.machine.name}:1`;
  }

  sendMetadata(): void {
    this.call.accept();
  }

  write(bytes: Buffer): boolean {
    if (!this.server.isAlive) return true;
    try {
      for (const tap of this.taps) tap(bytes);
    } catch (error) {
      this.call.network.world.bug('A check threw', error);
    }
    if (!this.cancelled) this.call.answer(this.method, bytes);
    return true;
  }

  end(final: Status = OK): void {
    if (this.writableEnded || !this.server.isAlive) return;
    this.writableEnded = true;
    this.call.finish(this.method, final);
    queueMicrotask(() => this.hangUp());
  }

  read(): Buffer | null {
    const bytes = this.inbox.shift() ?? null;
    if (bytes) this.emit('request', bytes);
    return bytes;
  }

  receive(bytes: Buffer): void {
    this.inbox.push(bytes);
    this.emit('readable');
  }

  hangUp(): void {
    if (this.cancelled) return;
    this.cancelled = true;
    this.emit('cancelled');
  }
}
