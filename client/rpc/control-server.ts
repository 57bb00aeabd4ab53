/** An ApplicationMaster's side of application_control.proto. */
import { HeddleError, messageOf } from '../../lib/errors';
import { type Logger, SILENT_LOGGER } from '../../lib/logger';
import { checkScaleRequest, type ScaleRequest, type ScaleResult } from '../../lib/protocol/control';
import type { Transport } from '../../lib/rpc/doorway';
import { RpcServer } from '../../lib/rpc/server';
import { type Authenticate, routes } from '../../lib/rpc/service';
import type { KeyAndCertificate } from '../../lib/tls/pem';
import type { ClientIdentity } from '../../lib/tokens';
import { ApplicationControlServiceDefinition } from './services';

export interface ControlCall {
  /** Who asks: someone who may modify the application. */
  readonly user: string;
}

/** To refuse a call, throw a `HeddleError` with the reason INVALID_REQUEST. */
export interface ControlHandlers {
  /** Return once the next attempt would know of the change. A call may be repeated. */
  readonly scale: (request: ScaleRequest, call: ControlCall) => ScaleResult | Promise<ScaleResult>;
}

const STDERR_LOGGER: Logger = {
  ...SILENT_LOGGER,
  error: ({ err }, message) => console.error(`${message}: ${messageOf(err)}`),
};

/** @internal */
export class ControlServer {
  private constructor(
    private readonly server: RpcServer,
    private readonly handlers: ControlHandlers,
    readonly address: { readonly host: string; readonly rpcPort: number },
  ) {}

  /** Calls wait until `serve`, which needs the key that registering with this address gives. */
  static async listen(
    handlers: ControlHandlers,
    transport: Transport,
    host = process.env.NM_HOST,
    port = 0,
  ): Promise<ControlServer> {
    if (!host) {
      throw new HeddleError(
        'INVALID_REQUEST',
        'Outside a container, `control` needs a `host` at which clients can reach this process.',
      );
    }
    const server = await RpcServer.listen({ host, port }, 'clients', STDERR_LOGGER, transport);
    return new ControlServer(server, handlers, { host, rpcPort: server.port });
  }

  serve(
    authenticate: Authenticate,
    authorize: (client: ClientIdentity, action: string, signal: AbortSignal) => Promise<void>,
    certificate: KeyAndCertificate | undefined,
  ): void {
    if (certificate) this.server.present(certificate);
    const served = routes(ApplicationControlServiceDefinition, ['client'], {
      scaleApplication: async (request, { identity, signal }) => {
        checkScaleRequest(request);
        const action = `scale ${request.group || 'it'} to ${request.executors}`;
        await authorize(identity, action, signal);
        const result = await this.handlers.scale(request, { user: identity.user });
        // A handler in plain JavaScript may well return nothing.
        return { remark: { ...result }.remark ?? '' };
      },
    });
    this.server.serve(served, authenticate);
  }

  close(): void {
    void this.server.close();
  }
}
