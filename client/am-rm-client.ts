import { hasReason, HeddleError, messageOf } from '../lib/errors';
import { applicationOfAttempt } from '../lib/ids';
import { abridge, LIMITS } from '../lib/limits';
import type { AllocateResponse, NodeUpdate, PreemptionMessage } from '../lib/protocol/allocate';
import type { Resource } from '../lib/resources';
import { containerCa } from '../lib/tls/ca-file';
import type { CaSource } from '../lib/tls/handshake';
import { verifyClientToken } from '../lib/tokens';
import { matcherOf } from './core/ask-table';
import { MasterState, type News } from './core/master-state';
import { NodeNews } from './core/node-news';
import { PreemptionChanges } from './core/preemption';
import type {
  Allocation,
  Completion,
  Container,
  ContainerRequest,
  GangRequest,
  PendingRequest,
} from './core/requests';
import { Exits, Inbox } from './deliveries';
import { findCluster, masterToken, schedulerAddresses } from './discovery';
import { FileStore } from './files/file-store';
import { Journal } from './journal';
import type { CallOptions, OutageOptions } from './options';
import { type ControlHandlers, ControlServer } from './rpc/control-server';
import { Link } from './rpc/link';
import { fetchCertificate, type MasterCertificate } from './rpc/master-certificate';
import { MasterSession, type Registration } from './rpc/master-session';

const PROGRESS_DELAY_MS = 1000;

export interface RegisterOptions extends OutageOptions {
  /** Where this ApplicationMaster can be reached, for the application's report. Default: nowhere. */
  readonly host?: string | undefined;
  readonly rpcPort?: number | undefined;
  readonly trackingUrl?: string | undefined;
  /**
   * Serves `heddle scale` until `finish` or `close`. It listens on `host` and `rpcPort`, which then
   * default to the container's node and a free port.
   */
  readonly control?: ControlHandlers | undefined;
  /**
   * For one that runs outside the cluster: the `amRmToken` of its application's report, and a
   * client file, found as `HeddleClient` finds it. Default: the container's environment says both.
   */
  readonly unmanaged?: { readonly token: string; readonly cluster?: string | undefined };
}

export interface FinishOptions {
  /** Why, for people. Default: nothing. */
  readonly diagnostics?: string | undefined;
  /** Default: none. */
  readonly trackingUrl?: string | undefined;
}

async function openLink(options: RegisterOptions): Promise<Link> {
  if (!options.unmanaged) {
    const token = await masterToken();
    return new Link(schedulerAddresses(), containerCa(), token, 'container', options);
  }
  const { applicationMasterAddresses, ca } = await findCluster(options.unmanaged.cluster);
  return new Link(applicationMasterAddresses, ca, options.unmanaged.token, 'user', options);
}

/**
 * An ApplicationMaster's side of the ResourceManager. It heartbeats in the background, and rides
 * out a restart, until `finish` or `close`.
 *
 * Every grant either fills one pending request, which falls by one, or is released. With
 * `requestContainers` the client does that matching; with `addRequest` your listener does.
 */
export class AmRmClient {
  readonly applicationId: string;
  readonly attemptId: string;
  readonly queue: string;
  /** Sizes are rounded up to a multiple of this. */
  readonly minimumCapability: Resource;
  /** As of registration. */
  readonly maximumCapability: Resource;
  /** Lets this attempt's containers use `ContainerFiles`, and nothing else. */
  readonly fileToken: string;
  /** Uploads belong to the application, and go when it does. */
  readonly files: FileStore;
  readonly journal: Journal;
  /**
   * Resolves if heartbeats have stopped for good: the attempt has ended, the ResourceManager stayed
   * away, or a listener threw. Every wait then rejects. Call `finish` if you can, and exit.
   */
  readonly failed: Promise<HeddleError>;

  private readonly clientKey: Uint8Array;
  private readonly nmTokens = new Map<string, string>();
  private readonly inboxes = new Map<number, Inbox>();
  private readonly exits = new Exits();
  private allocationListener: ((allocation: Allocation) => void) | undefined;
  private refusalListener: ((request: PendingRequest, error: HeddleError) => void) | undefined;
  private preemptionListener: ((message: PreemptionMessage) => void) | undefined;
  private nodeListener: ((updates: readonly NodeUpdate[]) => void) | undefined;
  private keptListener: ((containers: readonly Container[]) => void) | undefined;
  /** Until there is a listener for them. */
  private unclaimed: readonly Container[] = [];
  private readonly nodeNews = new NodeNews();
  private readonly preemptionChanges = new PreemptionChanges();
  private progressTimer: NodeJS.Timeout | undefined;
  private stopped: HeddleError | undefined;

  private constructor(
    private readonly link: Link,
    private readonly state: MasterState,
    private readonly session: MasterSession,
    registration: Registration,
    private readonly control: ControlServer | undefined,
    private certificate: MasterCertificate | undefined,
  ) {
    this.clientKey = registration.clientToAmTokenMasterKey;
    this.attemptId = registration.applicationAttemptId;
    this.applicationId = applicationOfAttempt(this.attemptId);
    this.queue = registration.queue;
    this.minimumCapability = registration.minimumCapability;
    this.maximumCapability = registration.maximumCapability;
    this.fileToken = registration.fileToken;
    this.files = new FileStore(link, this.applicationId);
    this.journal = new Journal(link, this.applicationId);
    control?.serve(
      (token) => verifyClientToken(token, this.attemptId, this.clientKey),
      (client, action, signal) => session.authorize(client, action, signal),
      certificate,
    );
    this.registered(registration);
    const running = session.run({
      onRegistration: (again) => this.registered(again),
      onResponse: (news, response) => this.deliver(news, response),
      onRefusal: (request, error) => this.refuse(request, error),
    });
    this.failed = new Promise((resolve) => {
      running.catch((cause: unknown) => {
        if (this.stopped && hasReason(cause, 'CANCELLED')) return;
        const error =
          cause instanceof HeddleError
            ? cause
            : new HeddleError('INTERNAL', `A listener threw: ${messageOf(cause)}`, { cause });
        this.stop(error);
        resolve(error);
      });
    });
  }

  static async register(options: RegisterOptions = {}): Promise<AmRmClient> {
    const { host = '', rpcPort = 0, trackingUrl = '' } = options;
    const link = await openLink(options);
    const state = new MasterState();
    let control: ControlServer | undefined;
    try {
      const transport = link.ca ? 'tls' : 'plaintext';
      control =
        options.control &&
        (await ControlServer.listen(options.control, transport, options.host, rpcPort));
      const address = { host, rpcPort, trackingUrl, ...control?.address };
      const session = new MasterSession(link, state, address);
      const [registration, certificate] = await Promise.all([
        session.register(),
        control && fetchCertificate(link),
      ]);
      return new AmRmClient(link, state, session, registration, control, certificate);
    } catch (error) {
      control?.close();
      link.close();
      throw error;
    }
  }

  /** The cluster's CA certificates as PEM, or undefined if it runs without TLS. */
  get ca(): string | undefined {
    return this.link.ca?.();
  }

  /** @internal */
  get caSource(): CaSource | undefined {
    return this.link.ca;
  }

  /**
   * A certificate for the ports that you serve yourself, good for as long as the attempt runs, or
   * undefined if the cluster runs without TLS. The `control` port has it already.
   */
  async getCertificate(): Promise<MasterCertificate | undefined> {
    return (this.certificate ??= await fetchCertificate(this.link));
  }

  /**
   * Asks for containers and yields each as it is granted. Leaving the loop withdraws the rest of
   * the request. It throws if the cluster refuses the request, as when no node could hold it.
   */
  async *requestContainers(
    request: ContainerRequest,
    { signal }: CallOptions = {},
  ): AsyncGenerator<Container, void> {
    if (this.stopped) throw this.stopped;
    const requestId = this.state.asks.add(request, 'sdk');
    const inbox = this.openInbox(requestId);
    try {
      for (let left = request.count ?? 1; left > 0; left--) yield await inbox.take(signal);
    } finally {
      this.closeInbox(requestId, inbox);
    }
  }

  /**
   * Asks for containers that are granted all at once, and resolves with all of them. If it rejects,
   * as for a gang that the cluster could never hold, or when `signal` aborts, none is kept.
   */
  async requestGang(request: GangRequest, { signal }: CallOptions = {}): Promise<Container[]> {
    if (this.stopped) throw this.stopped;
    const requestId = this.state.asks.addGang(request);
    const inbox = this.openInbox(requestId);
    try {
      return [await inbox.take(signal), ...inbox.containers.splice(0)];
    } finally {
      this.closeInbox(requestId, inbox);
    }
  }

  /** Resolves when the container has ended, also if it already has. Pass the object as granted. */
  waitForExit(container: Container): Promise<Completion> {
    return this.exits.wait(container, this.state.isLive(container.id));
  }

  /**
   * Sets the listener for the containers of `addRequest`. It is called after every reply, and must
   * `accept` the grants that it keeps before it returns. The others are released.
   */
  onAllocation(listener: (allocation: Allocation) => void): void {
    this.allocationListener = listener;
  }

  /**
   * Sets the listener for an `addRequest` that the cluster refused, and that is no longer pending.
   * Without one, a refusal fails the client.
   */
  onRefusal(listener: (request: PendingRequest, error: HeddleError) => void): void {
    this.refusalListener = listener;
  }

  /**
   * Sets the listener for what the cluster wants back. It gets the whole message whenever that
   * changes, after the `onAllocation` listener, and one with empty lists once nothing is wanted.
   */
  onPreemption(listener: (message: PreemptionMessage) => void): void {
    this.preemptionListener = listener;
  }

  /**
   * Sets the listener for nodes that begin to drain, become unusable or come back. It is called
   * before the `onAllocation` listener, so a node's loss is known ahead of its containers' ends.
   */
  onNodeUpdates(listener: (updates: readonly NodeUpdate[]) => void): void {
    this.nodeListener = listener;
  }

  /**
   * Sets the listener for the containers that earlier attempts have left, under
   * `keepContainersAcrossApplicationAttempts`. It gets those known so far before this returns, and
   * any others ahead of the next grant. Some may have ended: `waitForExit` tells of each.
   */
  onKeptContainers(listener: (containers: readonly Container[]) => void): void {
    this.keptListener = listener;
    this.offerKept([]);
  }

  /** Asks for containers that go to the `onAllocation` listener. Returns the request's id. */
  addRequest(request: ContainerRequest): number {
    if (!this.allocationListener) {
      throw new HeddleError('INVALID_REQUEST', 'Set a listener with onAllocation first.');
    }
    const requestId = this.state.asks.add(request, 'listener');
    this.flush();
    return requestId;
  }

  /** Withdraws `count` containers of a request, by default all. It may already have been filled. */
  removeRequest(requestId: number, count?: number): void {
    this.state.asks.remove(requestId, count);
    this.flush();
  }

  /** The requests from `addRequest` that still lack containers, oldest first. */
  pendingRequests(): PendingRequest[] {
    return this.state.asks.pending('listener');
  }

  /**
   * Keeps a container that the listener is being offered, and lowers a request by one: the given
   * one, or else the closest by host, rack and then any node. Returns that request's id, or
   * undefined if none wants the container, which is then not kept.
   */
  accept(containerId: string, requestId?: number): number | undefined {
    return this.state.accept(containerId, requestId);
  }

  /** Gives a container back, stopping it if it runs. It completes as ABORTED. Safe to repeat. */
  release(containerId: string): void {
    this.state.release(containerId);
    this.flush();
  }

  /** Changes the hosts, node ids and racks on which this attempt wants nothing. */
  updateBlacklist(additions: readonly string[], removals: readonly string[] = []): void {
    this.state.updateBlacklist(additions, removals);
    this.flush();
  }

  /** From 0 to 1. It reaches the application's report within about a second. */
  setProgress(progress: number): void {
    const before = this.state.progress;
    this.state.progress = progress > 0 ? Math.min(progress, 1) : 0;
    if (this.state.progress === before || this.progressTimer) return;
    this.progressTimer = setTimeout(() => {
      this.progressTimer = undefined;
      this.session.doorbell.ring();
    }, PROGRESS_DELAY_MS).unref();
  }

  /**
   * Returns the user whose `clientToAmToken` this is, without asking the cluster, which may have
   * taken their right away since. It throws unless the token was issued for this attempt.
   */
  verifyClientToken(token: string): string {
    return verifyClientToken(token, this.attemptId, this.clientKey).user;
  }

  /**
   * For a server of your own: returns the user whose `clientToAmToken` this is. It rejects unless
   * the cluster issued it for this attempt, and that user may still modify the application.
   * `action` says what they ask for, in a few words for the audit log.
   */
  async authorizeClient(
    token: string,
    action: string,
    { signal }: CallOptions = {},
  ): Promise<string> {
    const client = verifyClientToken(token, this.attemptId, this.clientKey);
    await this.session.authorize(client, action, signal);
    return client.user;
  }

  /** Stores the verdict and closes the client. The cluster stops the containers that are left. */
  async finish(
    finalStatus: 'SUCCEEDED' | 'FAILED' | 'KILLED' | 'ENDED',
    { diagnostics = '', trackingUrl = '' }: FinishOptions = {},
  ): Promise<void> {
    this.stop(new HeddleError('CANCELLED', 'The ApplicationMaster has finished.'));
    try {
      await this.session.finish({
        finalStatus,
        diagnostics: abridge(diagnostics, LIMITS.diagnosticsLength),
        trackingUrl,
        progress: this.state.progress,
      });
    } finally {
      this.link.close();
    }
  }

  /** Stops without a verdict, so the attempt fails when this process exits or goes silent. */
  close(): void {
    this.stop(new HeddleError('CANCELLED', 'The AmRmClient was closed.'));
    this.link.close();
  }

  /** @internal */
  nmToken(nodeId: string): string {
    return this.nmTokens.get(nodeId) ?? '';
  }

  private flush(): void {
    if (this.state.hasUnsent) this.session.doorbell.ring();
  }

  private openInbox(requestId: number): Inbox {
    const inbox = new Inbox();
    this.inboxes.set(requestId, inbox);
    this.flush();
    return inbox;
  }

  private closeInbox(requestId: number, inbox: Inbox): void {
    this.inboxes.delete(requestId);
    for (const { id } of inbox.containers) this.release(id);
    this.removeRequest(requestId);
  }

  private registered({ nmTokensFromPreviousAttempts, kept }: Registration): void {
    for (const { nodeId, token } of nmTokensFromPreviousAttempts) this.nmTokens.set(nodeId, token);
    this.offerKept(kept);
  }

  private offerKept(containers: readonly Container[]): void {
    const all = [...this.unclaimed, ...containers];
    this.unclaimed = this.keptListener ? [] : all;
    if (all.length > 0 && !this.stopped) this.keptListener?.(all);
  }

  private deliver({ matched, offered, kept, completed }: News, response: AllocateResponse): void {
    for (const { nodeId, token } of response.nmTokens) this.nmTokens.set(nodeId, token);
    if (kept.length > 0) this.offerKept(kept);
    for (const { requestId, container } of matched) this.inboxes.get(requestId)?.put(container);
    for (const completion of completed) this.exits.put(completion);
    if (this.stopped) return;
    const updates = this.nodeNews.next(response);
    if (updates.length > 0) this.nodeListener?.(updates);
    this.allocationListener?.({
      granted: offered,
      completed: completed.filter(
        ({ container }) =>
          matcherOf(container) === 'listener' && !this.state.isInherited(container.id),
      ),
      headroom: response.headroom,
      numClusterNodes: response.numClusterNodes,
    });
    const changed = this.preemptionListener && this.preemptionChanges.next(response.preemption);
    if (changed) this.preemptionListener?.(changed);
  }

  private refuse(request: PendingRequest, error: HeddleError): void {
    const inbox = this.inboxes.get(request.id);
    if (inbox) inbox.fail(error);
    else if (this.refusalListener) this.refusalListener(request, error);
    else throw error;
  }

  private stop(error: HeddleError): void {
    if (this.stopped) return;
    this.stopped = error;
    this.session.stop();
    this.control?.close();
    this.exits.fail(error);
    for (const inbox of this.inboxes.values()) inbox.fail(error);
  }
}
