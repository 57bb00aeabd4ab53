/** `lib/rpc/server.ts` on the modelled network. The handlers and their guards are the real ones. */
import { type Address, formatAddress } from '../../lib/address';
import type { Logger } from '../../lib/logger';
import { BYTES, type MethodDefinition, pathOf } from '../../lib/rpc/definition';
import type { Guard } from '../../lib/rpc/guard';
import { type Authenticate, grpcHandler, type Route } from '../../lib/rpc/service';
import type { Port, Served } from '../world/network';
import type { ServerEnd } from '../world/server-end';
import type { Status } from '../world/status';
import { here } from '../world/world';

type Reply = (refusal: Status | null, response?: Buffer) => void;
type Handler = (call: ServerEnd, reply?: Reply) => void;
type RawMethod = Pick<MethodDefinition, 'requestStream' | 'responseStream'> & { path: string };

function servedBy(method: MethodDefinition, handler: Handler): Served {
  const answerOnce = (call: ServerEnd): void =>
    handler(call, (refusal, response) => {
      if (response) call.write(response);
      call.end(refusal ?? undefined);
    });
  return { method, handle: method.responseStream ? handler : answerOnce };
}

export class RpcServer {
  /** For the health service. */
  readonly grpc = {
    addService: (methods: Record<string, RawMethod>, handlers: Record<string, Handler>): void => {
      for (const [name, handler] of Object.entries(handlers)) {
        const raw = methods[name];
        if (!raw) continue;
        const method = { ...raw, name: `Health ${name}`, requestType: BYTES, responseType: BYTES };
        this.methods.set(raw.path, servedBy(method, handler));
      }
    },
  };

  private readonly place = here();
  private readonly socket: Port = { process: this.place.process, served: undefined, early: [] };
  private readonly methods = new Map<string, Served>();
  private readonly address: string;

  private constructor(
    readonly port: number,
    private readonly logger: Logger,
  ) {
    const { world, process } = this.place;
    this.address = formatAddress({ host: process.machine.name, port });
    if (world.network.ports.has(this.address)) throw new Error(`${this.address} is in use.`);
    world.network.ports.set(this.address, this.socket);
  }

  static listen({ port }: Address, _purpose: string, logger: Logger): Promise<RpcServer> {
    return Promise.resolve(new RpcServer(port || here().world.network.freePort(), logger));
  }

  serve(routes: readonly Route[], authenticate: Authenticate, guards?: readonly Guard[]): void {
    for (const route of routes) {
      const handler = grpcHandler(route, authenticate, this.logger, guards) as unknown as Handler;
      this.methods.set(pathOf(route.service, route.method), servedBy(route.method, handler));
    }
    this.socket.served = this.methods;
    const { world, process } = this.place;
    for (const arrive of this.socket.early.splice(0)) world.after(0, process, arrive);
  }

  close(): Promise<void> {
    const { network } = this.place.world;
    network.ports.delete(this.address);
    for (const call of network.calls) if (call.isTo(this.socket)) call.reset();
    return Promise.resolve();
  }
}
