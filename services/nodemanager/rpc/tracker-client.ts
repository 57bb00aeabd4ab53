/** The NodeManager's calls to the RM's tracker port, in the protocol's own types. */
import type { ContainerStatus } from '../../../lib/protocol/containers';
import type {
  NodeHeartbeat,
  NodeHeartbeatReply,
  RegisterNodeRequest,
  RegisterNodeResponse,
  RegistrationId,
} from '../../../lib/protocol/nodes';
import { Connection, type Stub, type TwoWayStream } from '../../../lib/rpc/connection';
import { CertificateServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/certificates';
import { FileServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/files';
import { LogStoreServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/logs';
import { ResourceTrackerServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/resource_tracker';
import { containerStatusToWire } from '../../../lib/rpc/wire/common';
import {
  heartbeatReplyFromWire,
  heartbeatToWire,
  registerNodeRequestToWire,
} from '../../../lib/rpc/wire/resource-tracker';
import type { Trust } from '../../../lib/tls/handshake';
import type { FileRequest } from '../localizer/download';

/** A node that is stopping does not wait long for an RM that may be stopping too. */
const UNREGISTER_TIMEOUT_MS = 2000;

export class TrackerClient {
  private readonly connection: Connection;
  /** Downloads have their own, so that a heartbeat never queues behind a large file. */
  private readonly fileConnection: Connection;
  /** And logs have theirs, so that they hold up neither. */
  private readonly logConnection: Connection;
  readonly logStore: Stub<LogStoreServiceDefinition>;
  private readonly tracker: Stub<ResourceTrackerServiceDefinition>;
  private readonly files: Stub<FileServiceDefinition>;
  private readonly certificates: Stub<CertificateServiceDefinition>;

  constructor(addresses: readonly string[], trust: Trust | undefined, nodeToken: () => string) {
    this.connection = new Connection(addresses, trust);
    this.fileConnection = new Connection(addresses, trust);
    this.logConnection = new Connection(addresses, trust);
    this.logStore = this.logConnection.stub(LogStoreServiceDefinition, nodeToken);
    this.tracker = this.connection.stub(ResourceTrackerServiceDefinition, nodeToken);
    this.certificates = this.connection.stub(CertificateServiceDefinition, nodeToken);
    this.files = this.fileConnection.stub(FileServiceDefinition, nodeToken);
  }

  /** Returns the node token. */
  async join(nodeId: string, secret: string, signal: AbortSignal): Promise<string> {
    const tracker = this.connection.stub(ResourceTrackerServiceDefinition, () => secret);
    return (await tracker.joinCluster({ nodeId }, { signal })).nodeToken;
  }

  async authorities(signal: AbortSignal): Promise<string> {
    return (await this.certificates.getAuthorities({}, { signal })).certificates;
  }

  async certify(publicKey: Uint8Array, signal: AbortSignal): Promise<string> {
    const issued = await this.certificates.issueNodeCertificate({ publicKey }, { signal });
    return issued.certificateChain;
  }

  register(request: RegisterNodeRequest, signal: AbortSignal): Promise<RegisterNodeResponse> {
    return this.tracker.registerNodeManager(registerNodeRequestToWire(request), { signal });
  }

  openHeartbeats(signal: AbortSignal): TwoWayStream<NodeHeartbeat, NodeHeartbeatReply> {
    const stream = this.tracker.nodeHeartbeat({ signal });
    async function* replies(): AsyncGenerator<NodeHeartbeatReply> {
      for await (const response of stream.responses) yield heartbeatReplyFromWire(response);
    }
    return {
      send: (heartbeat) => stream.send(heartbeatToWire(heartbeat)),
      end: () => stream.end(),
      responses: replies(),
    };
  }

  async unregister(
    completions: readonly ContainerStatus[],
    allEnded: boolean,
    ends: RegistrationId,
  ): Promise<void> {
    await this.tracker.unregisterNodeManager(
      { containerStatuses: completions.map(containerStatusToWire), allEnded, ends },
      { timeoutMs: UNREGISTER_TIMEOUT_MS },
    );
  }

  async *download(
    request: FileRequest & { readonly offset: number },
    signal: AbortSignal,
  ): AsyncGenerator<Uint8Array> {
    for await (const { data } of this.files.downloadFile(request, { signal })) yield data;
  }

  moveOn(): void {
    this.connection.moveOn();
  }

  close(): void {
    this.connection.close();
    this.fileConnection.close();
    this.logConnection.close();
  }
}
