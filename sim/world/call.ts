/**
 * One gRPC call between two processes. As on TCP, its messages keep their order and wait out a
 * partition, and the loss of one breaks the call. Separate calls overtake each other freely.
 */
import type { MethodDefinition } from '../../lib/rpc/definition';
import { AllocateStreamResponse } from '../../lib/rpc/generated/heddle/v1/application_master';
import { NodeHeartbeatResponse } from '../../lib/rpc/generated/heddle/v1/resource_tracker';
import { describeMessage } from '../describe';
import type { Network, Port } from './network';
import { Pipe } from './pipe';
import { ServerEnd } from './server-end';
import { type Metadata, OK, RESET, type Status, status, transportStatus } from './status';
import type { Event, Machine, Process } from './world';

/** How long a client takes to give a silent connection up: see the channel's keepalive options. */
const KEEPALIVE_MS = [10_000, 20_000] as const;

export interface Dialling {
  readonly client: Process;
  readonly address: string;
  readonly path: string;
  readonly metadata: Metadata;
  /** Unless the client streams. */
  readonly request: Buffer | undefined;
  readonly isUnary: boolean;
  readonly timeoutMs: number;
}

/** What the client's side hears, each in the client's process. */
export interface ClientEvents {
  accepted(): void;
  message(bytes: Buffer): void;
  ended(status: Status): void;
}

const UNHEARD: ClientEvents = {
  accepted: () => undefined,
  message: () => undefined,
  ended: () => undefined,
};

export class Call {
  private readonly port: Port | undefined;
  private readonly machine: Machine;
  private readonly up: Pipe;
  private readonly down: Pipe;
  private serverEnd: ServerEnd | undefined;
  private hasEnded = false;
  private deadline: Event | undefined;
  private keepalive: Event | undefined;
  /** A message was lost, and nothing gets through any more. */
  private isBroken = false;

  constructor(
    readonly network: Network,
    readonly dialling: Dialling,
    private readonly events: ClientEvents,
  ) {
    const { client, address } = dialling;
    const machine = network.machines.get(address.slice(0, address.lastIndexOf(':')));
    if (!machine) throw new Error(`${client.name} dialled ${address}, which is no machine's.`);
    this.machine = machine;
    this.port = network.ports.get(address);
    this.up = new Pipe(network, client.machine, machine, this.port?.process);
    this.down = new Pipe(network, machine, client.machine, client);
    network.calls.add(this);
  }

  start(): void {
    const { network, dialling } = this;
    const { world, weather } = network;
    if (dialling.timeoutMs < Infinity) {
      const late = transportStatus(status.DEADLINE_EXCEEDED, 'Deadline exceeded');
      this.deadline = world.after(dialling.timeoutMs, dialling.client, () => this.abandon(late));
    }
    this.reconsider();
    if (!this.port) {
      this.down.send(() => this.end(transportStatus(status.UNAVAILABLE, 'ECONNREFUSED')));
      return;
    }
    if (dialling.isUnary && world.dice.chance(weather.repeat)) this.repeat();
    if (!this.loses('request')) this.up.send(() => this.arrive());
  }

  /** The client streams a message. */
  send(bytes: Buffer): void {
    if (this.hasEnded || this.loses('request')) return;
    const deliver = (): void =>
      this.onceServed(() => {
        this.traceMessage('asks', this.serverEnd?.method, bytes);
        this.serverEnd?.receive(bytes);
      });
    this.up.send(deliver);
    if (this.repeatsInStream()) this.up.send(deliver);
  }

  cancel(): void {
    queueMicrotask(() => this.abandon(transportStatus(status.CANCELLED, 'Cancelled on client')));
  }

  accept(): void {
    if (!this.isBroken) this.down.send(() => this.hasEnded || this.events.accepted());
  }

  answer(method: MethodDefinition, bytes: Buffer): void {
    if (this.losesDoorbell(method, bytes) || this.loses('reply')) return;
    const deliver = (): void => {
      if (this.hasEnded) return;
      this.traceMessage('hears', method, bytes);
      this.events.message(bytes);
      if (this.dialling.isUnary) this.end(OK);
    };
    this.down.send(deliver);
    if (this.repeatsInStream()) this.down.send(deliver);
  }

  finish(method: MethodDefinition, final: Status): void {
    if (this.isBroken || (this.dialling.isUnary && final === OK)) return;
    this.down.send(() => {
      if (!this.hasEnded && final !== OK)
        this.trace(() => `hears ${method.name}: ${final.details}`);
      this.end(final);
    });
  }

  /** The system closes a dead process's sockets, after what it had sent. */
  processGone(process: Process): void {
    if (process === this.dialling.client && !this.hasEnded) this.forget();
    else if (process === this.port?.process) this.reset();
  }

  reset(): void {
    this.down.send(() => this.end(RESET));
  }

  isTo(port: Port): boolean {
    return this.port === port;
  }

  /** Moves what a partition had held up, and has the client notice a silence that lasts. */
  reconsider(): void {
    const { network, dialling } = this;
    const { world } = network;
    this.up.flow();
    this.down.flow();
    const isSilent =
      this.isBroken ||
      this.port?.process.backlog !== undefined ||
      !network.reaches(dialling.client.machine, this.machine);
    if (isSilent && !this.hasEnded) {
      const giveUp = (): void => this.abandon(transportStatus(status.UNAVAILABLE, 'ETIMEDOUT'));
      this.keepalive ??= world.after(world.dice.between(...KEEPALIVE_MS), dialling.client, giveUp);
    } else {
      world.cancel(this.keepalive);
      this.keepalive = undefined;
    }
    if (this.hasEnded && this.up.isEmpty) network.calls.delete(this);
  }

  private arrive(): void {
    this.onceServed(() => {
      const { port, dialling } = this;
      const served = port?.served?.get(dialling.path);
      if (!port || !served) throw new Error(`${dialling.address} does not serve ${dialling.path}.`);
      if (dialling.request) this.traceMessage('asks', served.method, dialling.request);
      this.serverEnd = new ServerEnd(this, port.process, served.method);
      served.handle(this.serverEnd);
    });
  }

  private onceServed(action: () => void): void {
    if (this.port?.served) action();
    else this.port?.early.push(action);
  }

  /** A copy arrives up to seconds later, as does a first try that its client had given up on. */
  private repeat(): void {
    const { world } = this.network;
    const copy = new Call(this.network, { ...this.dialling, timeoutMs: Infinity }, UNHEARD);
    world.count('repeated call');
    copy.up.send(
      () => {
        this.trace(() => `has ${this.dialling.path} repeated`);
        copy.arrive();
      },
      world.dice.spread(1, 15_000),
    );
  }

  private repeatsInStream(): boolean {
    const { world, weather } = this.network;
    const repeats =
      this.dialling.path.endsWith('/NodeHeartbeat') && world.dice.chance(weather.repeat);
    if (repeats) world.count('repeated heartbeat');
    return repeats;
  }

  private losesDoorbell({ name }: MethodDefinition, bytes: Buffer): boolean {
    const { world, weather } = this.network;
    const loses =
      world.dice.chance(weather.doorbellLoss) &&
      ((name === 'AllocateStream' && !AllocateStreamResponse.decode(bytes).reply) ||
        (name === 'NodeHeartbeat' &&
          NodeHeartbeatResponse.decode(bytes).message?.$case === 'doorbell'));
    if (loses) world.count('lost doorbell');
    return loses;
  }

  /** The client mostly learns of it at once. Otherwise it waits for its deadline or keepalive. */
  private loses(what: 'request' | 'reply'): boolean {
    const { world, weather } = this.network;
    if (this.isBroken || !world.dice.chance(weather.drop)) return this.isBroken;
    this.isBroken = true;
    world.count(`dropped ${what}`);
    this.trace(() => `loses a ${what} of ${this.dialling.path}`);
    if (world.dice.chance(0.85)) this.down.send(() => this.abandon(RESET));
    else this.reconsider();
    return true;
  }

  private abandon(final: Status): void {
    if (this.hasEnded) return;
    this.forget();
    this.events.ended(final);
  }

  private end(final: Status): void {
    if (this.hasEnded) return;
    this.close();
    this.events.ended(final);
  }

  /** What the client had sent may still arrive, and the server hears of its leaving after that. */
  private forget(): void {
    if (this.port) this.up.send(() => this.onceServed(() => this.serverEnd?.hangUp()));
    this.close();
  }

  private close(): void {
    this.hasEnded = true;
    this.network.world.cancel(this.deadline);
    this.reconsider();
  }

  private traceMessage(
    verb: 'asks' | 'hears',
    method: MethodDefinition | undefined,
    bytes: Buffer,
  ): void {
    if (!method) return;
    this.trace(() => {
      const type = verb === 'asks' ? method.requestType : method.responseType;
      return `${verb} ${this.port?.process.name} ${method.name} ${describeMessage(type.decode(bytes))}`;
    });
  }

  private trace(what: () => string): void {
    this.network.world.trace(this.dialling.client.name, what);
  }
}
