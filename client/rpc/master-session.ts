import { cancelled, Doorbell } from '../../lib/async';
import { hasReason, HeddleError } from '../../lib/errors';
import type {
  AllocateRequest,
  AllocateResponse,
  FinishMasterRequest,
  RegisterMasterRequest,
  RegisterMasterResponse,
} from '../../lib/protocol/allocate';
import type { CallOptions, Stub } from '../../lib/rpc/connection';
import {
  type AllocateRequest as WireRequest,
  type AllocateResponse as WireResponse,
  ApplicationMasterServiceDefinition,
} from '../../lib/rpc/generated/heddle/v1/application_master';
import * as wire from '../../lib/rpc/wire/application-master';
import type { ClientIdentity } from '../../lib/tokens';
import type { MasterState, News } from '../core/master-state';
import type { Container, PendingRequest } from '../core/requests';
import { AllocateStream } from './allocate-stream';
import type { Link } from './link';

export type MasterAddress = Omit<RegisterMasterRequest, 'knownContainers' | 'rememberContainers'>;

export interface Registration extends RegisterMasterResponse {
  readonly kept: readonly Container[];
}

export interface SessionListener {
  onRegistration(registration: Registration): void;
  onResponse(news: News, response: AllocateResponse): void;
  onRefusal(request: PendingRequest, error: HeddleError): void;
}

function isBadAsk(error: unknown): error is HeddleError {
  return hasReason(
    error,
    'INVALID_RESOURCE_REQUEST',
    'INVALID_REQUEST',
    'ACCESS_DENIED',
    'TOO_LARGE',
    'LIMIT_REACHED',
  );
}

/** The shell around `MasterState`: registration, the Allocate loop and its doorbell. */
export class MasterSession {
  /** Ring it after changing the state. */
  readonly doorbell = new Doorbell();
  private readonly rm: Stub<typeof ApplicationMasterServiceDefinition>;
  private readonly stopping = new AbortController();
  private stream: AllocateStream | undefined;
  private epoch = 0;
  private heartbeatIntervalMs = 0;

  constructor(
    private readonly link: Link,
    private readonly state: MasterState,
    private readonly address: MasterAddress,
  ) {
    this.rm = link.stub(ApplicationMasterServiceDefinition);
  }

  async register(signal?: AbortSignal): Promise<Registration> {
    const request = { ...this.address, knownContainers: this.state.knownContainers() };
    const response = await this.link.call(
      async (call) => this.fresh(await this.rm.registerApplicationMaster(request, call)),
      signal,
    );
    this.heartbeatIntervalMs = response.heartbeatIntervalMs;
    this.state.restart();
    const registration = wire.registerMasterResponseFromWire(response);
    return {
      ...registration,
      kept: this.state.inherit(registration.containersFromPreviousAttempts),
    };
  }

  async authorize(
    { user, serial }: ClientIdentity,
    action: string,
    signal?: AbortSignal,
  ): Promise<void> {
    const request = { clientUser: user, serial, action };
    await this.link.call((call) => this.rm.authorizeClient(request, call), signal);
  }

  /** Runs until `stop`, when it rejects with CANCELLED, or until the attempt cannot go on. */
  async run(listener: SessionListener): Promise<never> {
    const { signal } = this.stopping;
    try {
      this.doorbell.ring();
      for (;;) {
        if (this.state.hasUnsent) this.doorbell.ring();
        await this.doorbell.wait({ timeoutMs: this.heartbeatIntervalMs, signal });
        if (signal.aborted) throw cancelled();
        await this.allocate(this.state.nextRequest(), listener);
      }
    } finally {
      this.stream?.close();
    }
  }

  stop(): void {
    this.stopping.abort();
  }

  /** Call `stop` first. */
  async finish(verdict: FinishMasterRequest): Promise<void> {
    const request = wire.finishMasterRequestToWire(verdict);
    for (;;) {
      let tries = 0;
      try {
        await this.link.call((call) => {
          tries++;
          return this.rm.finishApplicationMaster(request, call);
        });
        return;
      } catch (error) {
        // A try whose answer was lost may have ended the attempt. Either way nothing is left to do.
        if (tries > 1 && hasReason(error, 'ATTEMPT_NOT_FOUND')) return;
        if (!hasReason(error, 'NOT_REGISTERED')) throw error;
        await this.register();
      }
    }
  }

  private async allocate(request: AllocateRequest, listener: SessionListener): Promise<void> {
    const { signal } = this.stopping;
    const message = wire.allocateRequestToWire({ ...request, epoch: this.epoch });
    let response: AllocateResponse;
    try {
      response = wire.allocateResponseFromWire(
        await this.link.call((call) => this.exchange(message, call), signal),
      );
    } catch (error) {
      if (hasReason(error, 'NOT_REGISTERED')) {
        listener.onRegistration(await this.register(signal));
      } else if (isBadAsk(error) && request.ask.length > 0) {
        for (const dropped of this.state.applyRefusal(request)) listener.onRefusal(dropped, error);
      } else throw error;
      return;
    }
    listener.onResponse(this.state.applyResponse(request, response), response);
    this.state.releaseUnaccepted();
  }

  private async exchange(request: WireRequest, call: CallOptions): Promise<WireResponse> {
    if (!this.stream?.isOpen)
      this.stream = new AllocateStream(this.rm, call.signal, () => this.doorbell.ring());
    try {
      return this.fresh(await this.stream.call(request));
    } catch (error) {
      this.stream.close();
      if (hasReason(error, 'TIMEOUT')) this.link.moveOn();
      throw error;
    }
  }

  private fresh<Reply extends { readonly epoch: number }>(reply: Reply): Reply {
    if (reply.epoch < this.epoch) {
      this.link.moveOn();
      throw new HeddleError('UNAVAILABLE', 'A ResourceManager that has been replaced answered.');
    }
    this.epoch = reply.epoch;
    return reply;
  }
}
