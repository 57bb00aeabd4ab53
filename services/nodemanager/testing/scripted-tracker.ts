/** A tracker port whose orders the test writes, for one node. */
import { formatJoinToken } from '../../../lib/credentials';
import { HeddleError } from '../../../lib/errors';
import { SILENT_LOGGER } from '../../../lib/logger';
import type { ContainerStatus, Usage } from '../../../lib/protocol/containers';
import type { NodeHealth, NodeOrders, RegisterNodeRequest } from '../../../lib/protocol/nodes';
import { FileServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/files';
import { LogStoreServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/logs';
import { ResourceTrackerServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/resource_tracker';
import { RpcServer } from '../../../lib/rpc/server';
import { routes } from '../../../lib/rpc/service';
import { containerStatusFromWire } from '../../../lib/rpc/wire/common';
import {
  heartbeatReplyToWire,
  registerNodeRequestFromWire,
} from '../../../lib/rpc/wire/resource-tracker';
import { signToken, verifyToken } from '../../../lib/tokens';
import { registrationOf } from './tokens';

export class ScriptedTracker {
  readonly registrations: RegisterNodeRequest[] = [];
  readonly statuses = new Map<string, ContainerStatus>();
  readonly usage = new Map<string, Usage>();
  readonly files = new Map<string, Buffer>();
  /** As of the last beat that told of it. */
  health: NodeHealth | undefined;
  epoch = 1;
  joins = 0;
  /** The node tokens of this many joins count as replaced. */
  replacedJoins = 0;
  unregistrations = 0;
  private port = 0;
  private server: RpcServer | undefined;
  private key = { keyId: 1, secret: Buffer.from('first cluster') };
  private orders: Partial<NodeOrders>[] = [];
  private ring = () => undefined as unknown;

  get address(): string {
    return `127.0.0.1:${this.port}`;
  }

  get joinToken(): string {
    const secret = signToken({ kind: 'join' }, this.key);
    return formatJoinToken({ addresses: [`127.0.0.1:${this.port}`], secret });
  }

  becomeAnotherCluster() {
    this.key = { keyId: 1, secret: Buffer.from('second cluster') };
  }

  order(orders: Partial<NodeOrders>) {
    this.orders.push(orders);
    this.ring();
  }

  /** After `stop`, it comes back on the same port. */
  async start() {
    const address = { host: '127.0.0.1', port: this.port };
    this.server = await RpcServer.listen(address, 'nodes', SILENT_LOGGER);
    this.port = this.server.port;
    this.server.serve(this.routes(), (token) => verifyToken(token, () => [this.key]));
    return this;
  }

  async stop() {
    await this.server?.close();
  }

  private note(statuses: readonly Parameters<typeof containerStatusFromWire>[0][]) {
    for (const each of statuses) this.statuses.set(each.containerId, containerStatusFromWire(each));
  }

  private routes() {
    return [
      ...routes(ResourceTrackerServiceDefinition, ['join'], {
        joinCluster: ({ nodeId }) => {
          this.joins++;
          return { nodeToken: signToken({ kind: 'node', nodeId }, this.key) };
        },
      }),
      ...routes(ResourceTrackerServiceDefinition, ['node'], {
        registerNodeManager: (request, { identity }) => {
          if (this.replacedJoins > 0 && this.joins <= this.replacedJoins)
            throw new HeddleError('TOKEN_EXPIRED', 'Replaced.');
          this.note(request.containers.map(({ status }) => status!));
          const count = this.registrations.push(registerNodeRequestFromWire(request));
          return registrationOf(identity.nodeId, count, this.epoch);
        },
        nodeHeartbeat: async (beats, { send }) => {
          this.ring = () => send(heartbeatReplyToWire({ kind: 'doorbell' })).catch(() => undefined);
          for await (const beat of beats) {
            this.note(beat.containerStatuses);
            for (const { containerId, ...usage } of beat.usage) this.usage.set(containerId, usage);
            this.health = beat.health ?? this.health;
            const reply: NodeOrders = {
              kind: 'orders',
              responseId: beat.responseId + 1,
              epoch: this.epoch,
              clockMs: 0,
              containersToLaunch: [],
              containersToStop: [],
              containersToForget: [],
              finishedApplications: [],
              nextHeartbeatIntervalMs: this.orders.length > 1 ? 1 : 600_000,
              ...this.orders.shift(),
            };
            await send(heartbeatReplyToWire(reply));
          }
        },
        unregisterNodeManager: ({ containerStatuses }) => {
          this.note(containerStatuses);
          this.unregistrations++;
          return {};
        },
      }),
      ...routes(LogStoreServiceDefinition, ['node'], {
        // With gaps, so that the node keeps its copy for the test to read.
        offerLogs: () => ({ wanted: false, hasGaps: true, limitBytes: 0 }),
      }),
      ...routes(FileServiceDefinition, ['node'], {
        downloadFile: async ({ url, offset }, { send }) => {
          const content = this.files.get(url);
          if (!content) throw new HeddleError('NOT_FOUND', `${url} was never uploaded.`);
          await send({ data: content.subarray(offset) });
        },
      }),
    ];
  }
}
