import { sleep } from '../lib/async';
import { hasReason, HeddleError, invariant } from '../lib/errors';
import { checkWhole, LIMITS } from '../lib/limits';
import type { ContainerSignal, ContainerStatus } from '../lib/protocol/containers';
import { checkLaunchContext, type ContainerLaunchContext } from '../lib/protocol/launch-context';
import { type CallOptions, isTransient, type Stub } from '../lib/rpc/connection';
import { retrying } from '../lib/rpc/retry';
import { reasonFromWire } from '../lib/rpc/status';
import { containerStatusFromWire, launchContextToWire } from '../lib/rpc/wire/common';
import type { AmRmClient } from './am-rm-client';
import type { Completion, Container, ContainerRequest } from './core/requests';
import { NodePool } from './rpc/node-pool';
import { ContainerManagerServiceDefinition } from './rpc/services';

/** How many grants `run` goes through when they cannot be started through no fault of its own. */
const GRANTS_PER_RUN = 7;
const LAPSE_PAUSE_MS = 100;

export interface NmClientOptions {
  /** Calls to further nodes wait for one of these to fall idle. Default: 64. */
  readonly maxConnections?: number | undefined;
  /** The deadline of one try. Default: 10 s. */
  readonly callTimeoutMs?: number | undefined;
  /** How long a call keeps trying a node that does not answer. Default: 10 s. */
  readonly outageTimeoutMs?: number | undefined;
}

export interface StartedContainer {
  /** What each of the node's auxiliary services says of itself, by name. */
  readonly servicesMetaData: Readonly<Record<string, Uint8Array>>;
}

type Node = Stub<typeof ContainerManagerServiceDefinition>;
type Placed = Pick<Container, 'id' | 'nodeId'>;

function throwIfRefused(response: {
  readonly failedRequests: readonly { readonly reason: string; readonly message: string }[];
}): void {
  const [failure] = response.failedRequests;
  if (failure) throw new HeddleError(reasonFromWire(failure.reason), failure.message);
}

/** An ApplicationMaster's side of the NodeManagers. It takes their tokens from the `AmRmClient`. */
export class NmClient {
  private readonly pool: NodePool;
  private readonly callTimeoutMs: number;
  private readonly outageTimeoutMs: number;

  constructor(
    private readonly rm: AmRmClient,
    options: NmClientOptions = {},
  ) {
    const { maxConnections = 64, callTimeoutMs = 10_000, outageTimeoutMs = 10_000 } = options;
    checkWhole('callTimeoutMs', callTimeoutMs, LIMITS.durationMs);
    if (!(maxConnections >= 1)) {
      throw new HeddleError('INVALID_REQUEST', 'maxConnections must be at least 1.');
    }
    this.pool = new NodePool(maxConnections, rm.caSource);
    this.callTimeoutMs = callTimeoutMs;
    this.outageTimeoutMs = outageTimeoutMs;
  }

  /**
   * Asks for one container, starts it and waits for its end. If the grant lapses before it starts,
   * as when a daemon restarts, it asks again. A program that has started is not run again.
   */
  async run(
    request: Omit<ContainerRequest, 'count'>,
    context: ContainerLaunchContext,
  ): Promise<Completion> {
    checkLaunchContext(context);
    for (let grants = 1; ; grants++) {
      let granted: Container | undefined;
      for await (granted of this.rm.requestContainers({ ...request, count: 1 }));
      invariant(granted, 'a request for one container yields one');
      try {
        await this.start(granted, context);
      } catch (error) {
        const lapsed = isTransient(error) || hasReason(error, 'STALE_GRANT', 'TOKEN_EXPIRED');
        if (!lapsed || grants === GRANTS_PER_RUN) throw error;
        // Until a restarted node has registered, the RM grants it more leases that it will refuse.
        await sleep(LAPSE_PAUSE_MS * 2 ** (grants - 1));
        continue;
      }
      return this.rm.waitForExit(granted);
    }
  }

  /**
   * Resolves once the node has taken the container on. A later failure, such as a missing program,
   * comes as its completion. If the start fails, the container is released.
   */
  async start(container: Container, context: ContainerLaunchContext): Promise<StartedContainer> {
    let tries = 0;
    let servicesMetaData = {};
    try {
      checkLaunchContext(context);
      const start = {
        containerId: container.id,
        containerToken: container.containerToken,
        containerLaunchContext: launchContextToWire(context),
      };
      await this.call(container, async (node, call) => {
        tries++;
        const response = await node.startContainers({ startContainerRequests: [start] }, call);
        servicesMetaData = response.servicesMetaData;
        throwIfRefused(response);
      });
      return { servicesMetaData };
    } catch (error) {
      // A used token means that the container runs: from a try whose answer was lost, which is a
      // success, or from an earlier call, which this one must not undo.
      if (!hasReason(error, 'TOKEN_USED')) this.rm.release(container.id);
      else if (tries > 1) return { servicesMetaData };
      throw error;
    }
  }

  /** Sends SIGTERM, then SIGKILL after the grace period. It completes as KILLED_BY_APPMASTER. */
  async stop(container: Placed): Promise<void> {
    const request = { containerIds: [container.id] };
    throwIfRefused(await this.call(container, (node, call) => node.stopContainers(request, call)));
  }

  /** A node forgets a container soon after its completion has been delivered. */
  async getStatus(container: Placed): Promise<ContainerStatus> {
    const request = { containerIds: [container.id] };
    const response = await this.call(container, (node, call) =>
      node.getContainerStatuses(request, call),
    );
    throwIfRefused(response);
    invariant(response.statuses[0], 'a node answers for every container');
    return containerStatusFromWire(response.statuses[0]);
  }

  /** Signals the container's program. It is tried once, since a second signal could be felt. */
  async signal(container: Placed, signal: ContainerSignal): Promise<void> {
    const request = { containerId: container.id, signal };
    await this.callOnce(container, (node, call) => node.signalContainer(request, call));
  }

  /** Drops the connections. Idle ones do not keep a process alive. */
  close(): void {
    this.pool.close();
  }

  private call<Result>(
    container: Placed,
    send: (node: Node, options: CallOptions) => Promise<Result>,
  ): Promise<Result> {
    return retrying(() => this.callOnce(container, send), { forMs: this.outageTimeoutMs });
  }

  private callOnce<Result>(
    { nodeId }: Placed,
    send: (node: Node, options: CallOptions) => Promise<Result>,
  ): Promise<Result> {
    return this.pool.use(nodeId, (connection) => {
      const token = (): string => this.rm.nmToken(nodeId);
      const node = connection.stub(ContainerManagerServiceDefinition, token);
      return send(node, { timeoutMs: this.callTimeoutMs });
    });
  }
}
