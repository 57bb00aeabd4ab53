/** Keeps the node in its cluster: joins, registers, and holds the heartbeat stream open. */
import type { JoinToken } from '../../lib/credentials';
import { hasReason, HeddleError, messageOf, type Reason } from '../../lib/errors';
import type { Logger } from '../../lib/logger';
import type {
  NodeHeartbeat,
  RegisterNodeRequest,
  RegisterNodeResponse,
  RegistrationId,
} from '../../lib/protocol/nodes';
import { isTransient } from '../../lib/rpc/connection';
import { Backoff } from '../../lib/rpc/retry';
import { keepChecking } from '../../lib/tls/lifetimes';
import type { NodeCertificates } from './certificates';
import type { CoreDriver } from './core-driver';
import type { TrackerEffects } from './core/effects';
import type { FileSource } from './localizer/download';
import { TrackerClient } from './rpc/tracker-client';
import type { Membership } from './store';

const TOKEN_REFUSALS: readonly Reason[] = [
  'MISSING_TOKEN',
  'INVALID_TOKEN',
  'TOKEN_EXPIRED',
  'WRONG_TOKEN_KIND',
];
const CERTIFICATE_CHECK_MS = 3600 * 1000;
const GET_A_TOKEN = 'Start it with --join and the output of `heddle admin join-token`.';

export interface LinkOptions {
  readonly nodeId: string;
  readonly joinToken: JoinToken | undefined;
  readonly stored: Membership | undefined;
  /** Unset in a cluster without TLS. */
  readonly certificates: NodeCertificates | undefined;
  readonly store: (membership: Membership) => Promise<void>;
  readonly logger: Logger;
}

export class TrackerLink implements TrackerEffects {
  private readonly addresses: readonly string[];
  private readonly client: TrackerClient;
  private readonly stopping = new AbortController();
  private readonly backoff: Backoff;
  private nodeToken: string | undefined;
  /** A token that is refused before it has ever worked would be no better a second time. */
  private tokenIsUntried = false;
  private hasRegistered = false;
  private last: RegistrationId = { epoch: 0, registration: 0 };
  private storedCa: string | undefined;
  private stopRenewing: (() => void) | undefined;
  /** The highest seen since the node joined. */
  private epoch: number;
  private stream: { send(heartbeat: NodeHeartbeat): void; drop(): void } | undefined;

  constructor(private readonly options: LinkOptions) {
    const { nodeId, joinToken, stored, logger } = options;
    this.epoch = stored?.epoch ?? 0;
    this.nodeToken = stored?.nodeId === nodeId ? stored.nodeToken : undefined;
    if (this.nodeToken === undefined && !joinToken) {
      const cause = stored
        ? `This NodeManager joined its cluster as ${stored.nodeId}, but is now ${nodeId}.`
        : 'This NodeManager has not joined a cluster.';
      throw new HeddleError('CANNOT_START', `${cause} ${GET_A_TOKEN}`);
    }
    this.addresses = joinToken?.addresses ?? stored?.addresses ?? [];
    this.storedCa = stored?.ca;
    this.client = new TrackerClient(
      this.addresses,
      options.certificates?.trust,
      () => this.nodeToken ?? '',
    );
    this.backoff = new Backoff({
      forMs: Infinity,
      signal: this.stopping.signal,
      onOutage: (error) => logger.warn({ cause: error.message }, 'Waiting for the ResourceManager'),
    });
  }

  /** Goes on until `stop`, and rejects if the cluster will not have this node. */
  async run(driver: CoreDriver, onRegistered: () => void): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      try {
        if (!driver.ask((core) => core.isRegistered)) {
          await this.register(driver);
          onRegistered();
        }
        await this.beat(driver);
      } catch (error) {
        if (this.stopping.signal.aborted) return;
        await this.recover(driver, error).catch((fatal: unknown) => {
          if (!signal.aborted) throw fatal;
        });
      }
    }
  }

  send(heartbeat: NodeHeartbeat): void {
    this.stream?.send(heartbeat);
  }

  dropStream(next?: 'elsewhere'): void {
    this.stream?.drop();
    if (next) this.client.moveOn();
  }

  readonly download: FileSource = (request, signal) => this.client.download(request, signal);

  get logStore(): TrackerClient['logStore'] {
    return this.client.logStore;
  }

  /** Ends `run`. */
  stop(): void {
    this.stopping.abort();
    this.stopRenewing?.();
    this.options.certificates?.close();
    this.dropStream();
  }

  /** One try: if it fails, the RM finds the node lost in time. */
  async unregister(driver: CoreDriver, allEnded: boolean): Promise<void> {
    if (!this.hasRegistered) return;
    try {
      await this.client.unregister(
        driver.ask((core) => core.undeliveredCompletions()),
        allEnded,
        this.last,
      );
    } catch (error) {
      this.options.logger.info({ cause: messageOf(error) }, 'Could not unregister');
    }
  }

  close(): void {
    this.client.close();
  }

  private async join(driver: CoreDriver, { secret }: JoinToken): Promise<void> {
    this.nodeToken = await this.client.join(this.options.nodeId, secret, this.stopping.signal);
    this.tokenIsUntried = true;
    this.epoch = 0;
    driver.ask((core) => core.joined());
    await this.storeMembership(this.nodeToken);
  }

  private async storeMembership(nodeToken: string): Promise<void> {
    const { nodeId, store, certificates } = this.options;
    const ca = certificates?.ca;
    await store({ nodeId, nodeToken, addresses: this.addresses, ca, epoch: this.epoch });
    this.storedCa = ca;
  }

  private async storeChangedCa(): Promise<void> {
    if (this.storedCa === this.options.certificates?.ca || this.nodeToken === undefined) return;
    await this.storeMembership(this.nodeToken);
  }

  /** Only the first registration waits for this: after an RM's restart, thousands come at once. */
  private async startRenewing(certificates: NodeCertificates): Promise<void> {
    const { signal } = this.stopping;
    await certificates.refresh(this.client, signal);
    signal.throwIfAborted();
    const check = async (): Promise<undefined> => {
      await certificates.refresh(this.client, signal);
      await this.storeChangedCa();
    };
    this.stopRenewing = keepChecking(check, CERTIFICATE_CHECK_MS, this.options.logger);
  }

  /** Before any order of that epoch is obeyed. A full disk must not keep completions from the RM. */
  private async storeEpoch(epoch: number): Promise<void> {
    if (epoch < this.epoch) this.client.moveOn();
    if (epoch <= this.epoch) return;
    this.epoch = epoch;
    await this.storeMembership(this.nodeToken ?? '').catch((error: unknown) => {
      this.options.logger.warn({ epoch, cause: messageOf(error) }, 'Could not store the epoch');
    });
  }

  private async register(driver: CoreDriver): Promise<void> {
    const { nodeId, joinToken, stored, certificates, logger } = this.options;
    const { signal } = this.stopping;
    await certificates?.learnCa(this.addresses, signal);
    if (this.nodeToken === undefined && joinToken) await this.join(driver, joinToken);
    if (certificates && !this.stopRenewing) await this.startRenewing(certificates);
    const request = driver.ask((core) => core.beginRegistration());
    const response = await this.replaceRegistration(request);
    const hasMoved = stored && stored.addresses.join() !== this.addresses.join();
    if (hasMoved && !this.hasRegistered) await this.storeMembership(this.nodeToken ?? '');
    await this.storeChangedCa();
    this.hasRegistered = true;
    this.tokenIsUntried = false;
    await this.storeEpoch(response.epoch);
    signal.throwIfAborted();
    driver.ask((core) => core.registered(response));
    const { epoch } = response;
    logger.info({ nodeId, epoch, containers: request.containers.length }, 'Registered');
  }

  /** After a restart, or a reply that was lost, the first try only learns what it must replace. */
  private async replaceRegistration(request: RegisterNodeRequest): Promise<RegisterNodeResponse> {
    for (;;) {
      const response = await this.client.register(
        { ...request, replaces: this.last },
        this.stopping.signal,
      );
      this.last = { epoch: response.epoch, registration: response.registration };
      if (!response.outdated) return response;
    }
  }

  /** Holds one stream for as long as it lasts, and throws the reason why it ended. */
  private async beat(driver: CoreDriver): Promise<never> {
    const controller = new AbortController();
    const stream = this.client.openHeartbeats(controller.signal);
    this.stream = { send: (heartbeat) => stream.send(heartbeat), drop: () => controller.abort() };
    let cause = 'The heartbeat stream was closed.';
    try {
      driver.tell((core) => core.streamOpened());
      for await (const reply of stream.responses) {
        driver.tell((core) => core.receive(reply));
        if (reply.kind === 'resync') cause = `Asked to register again: ${reply.diagnostics}`;
        if (controller.signal.aborted) break;
        if (reply.kind === 'orders') this.backoff.reset();
      }
    } catch (error) {
      if (!controller.signal.aborted) throw error;
    } finally {
      this.stream = undefined;
      driver.tell((core) => core.streamClosed());
    }
    throw new HeddleError('UNAVAILABLE', cause);
  }

  /** Pauses before the next try, or throws if there is no point in one. */
  private async recover(driver: CoreDriver, error: unknown): Promise<void> {
    if (isTransient(error)) return this.backoff.after(error);
    const wasRegistered = driver.ask((core) => core.isRegistered);
    if (wasRegistered || hasReason(error, 'INTERNAL')) {
      // If the trouble is with this node, registering brings it to light.
      driver.ask((core) => core.endRegistration());
      return this.backoff.after(new HeddleError('UNAVAILABLE', messageOf(error)));
    }
    const where = `The ResourceManager at ${this.addresses.join(', ')}`;
    const refused = (what: string, remedy = ''): HeddleError =>
      new HeddleError(
        'CANNOT_START',
        `${where} refused ${what}: ${messageOf(error)} ${remedy}`.trim(),
      );
    if (!(error instanceof HeddleError)) throw error;
    if (error.reason === 'TLS_FAILED' || error.reason === 'BAD_FILE') {
      throw new HeddleError('CANNOT_START', error.message);
    }
    if (!hasReason(error, ...TOKEN_REFUSALS)) throw refused('this node');
    if (this.nodeToken === undefined) {
      throw refused('the join token', 'Get a new one from `heddle admin join-token`.');
    }
    // An earlier try at joining may have reached the RM after the one that was answered.
    const wasReplaced = error.reason === 'TOKEN_EXPIRED';
    if (!this.options.joinToken || (this.tokenIsUntried && !wasReplaced)) {
      throw refused("this NodeManager's credential", GET_A_TOKEN);
    }
    this.nodeToken = undefined;
    if (this.tokenIsUntried)
      await this.backoff.after(new HeddleError('UNAVAILABLE', error.message));
  }
}
