/** Every way into a daemon or an ApplicationMaster, and whose tokens each is meant to take. web-doors.ts has those of HTTP. */
import * as grpc from '@grpc/grpc-js';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathOf, type ServiceDefinition } from '../../lib/rpc/definition';
import { errorOf } from '../../lib/rpc/status';
import type { TokenKind } from '../../lib/tokens';
import type { WebPort } from './web-doors';

/** The RM's four, a node's, and the built-in ApplicationMaster's for users and for executors. */
export type Port = 'client' | 'scheduler' | 'tracker' | 'admin' | 'node' | 'master' | 'driver';
type Rule = Partial<Record<Port, readonly TokenKind[]>>;

const USERS: Rule = { client: ['user', 'admin'] };
const MASTERS: Rule = { scheduler: ['amrm'] };
const NODES: Rule = { tracker: ['node'] };
const UPLOADERS: Rule = { ...USERS, scheduler: ['amrm', 'file'] };

const each = (rule: Rule, names: string) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, rule]));

/** Each operation is named, so that a new one fails the test until someone has thought about it. */
export const RULES: Readonly<Record<string, Rule>> = {
  ...each(
    USERS,
    `GetNewApplication SubmitApplication GetApplicationReport WatchApplication GetApplications
    GetContainers ForceKillApplication GetClusterNodes GetQueueInfo ExplainApplication
    MoveApplicationAcrossQueues UpdateApplicationPriority ListLoggedContainers CreateWebTicket
    GetDelegationToken GetClusterMetrics CountApplications`,
  ),
  ...each(
    { admin: ['admin'] },
    `GetJoinToken ReplaceJoinToken RevokeNode AddUser UpdateUser ListUsers RevokeUser RefreshAcls
    ReadAuditLog RefreshQueues DrainNode UndrainNode RefreshNodes RollKeys Backup GetMetricsToken
    ReplaceMetricsToken`,
  ),
  ...each(
    MASTERS,
    `RegisterApplicationMaster Allocate Watch AllocateStream
     FinishApplicationMaster AuthorizeClient AppendJournal
    IssueMasterCertificate`,
  ),
  JoinCluster: { tracker: ['join'] },
  ...each(
    NODES,
    `RegisterNodeManager NodeHeartbeat UnregisterNodeManager OfferLogs StoreLogs GetAuthorities
    IssueNodeCertificate`,
  ),
  ...each(UPLOADERS, 'StatFile UploadFile'),
  DownloadFile: { ...UPLOADERS, ...NODES },
  ReadJournal: { ...USERS, ...MASTERS },
  ...each({ ...USERS, node: ['nm'] }, 'ListLogs ReadLog Exec'),
  ...each({ node: ['nm'] }, 'StartContainers StopContainers GetContainerStatuses SignalContainer'),
  ...each({ node: ['service'] }, 'ReadShuffleFile ReadShuffleBlocks RemoveShuffleFiles'),
  ScaleApplication: { master: ['client'] },
  ...each({ driver: ['executor'] }, 'Work Join Keep'),
};

/**
 * The web UI's own routes, which take no token of any kind: a ticket, any user's session, or the
 * session of one who has that right to the application. e2e/web-ui.test.ts walks them.
 */
export const UI_RULES: Readonly<Record<string, 'ticket' | 'session' | 'view' | 'modify'>> = {
  'POST session': 'ticket',
  'POST sign-out': 'session',
  'GET session': 'session',
  'GET overview': 'session',
  'GET history': 'session',
  'GET queues': 'session',
  'GET racks': 'session',
  'GET nodes': 'session',
  'GET apps': 'session',
  'GET apps/:id': 'view',
  'GET apps/:id/containers': 'view',
  'GET apps/:id/why': 'view',
  'GET apps/:id/job': 'view',
  'POST apps/:id/kill': 'modify',
  'GET containers/:id/logs': 'view',
  'GET containers/:id/log': 'view',
  'GET containers/:id/download': 'view',
};

/** One operation on one port, in any protocol. */
export interface Door {
  readonly operation: string;
  readonly port: Port | WebPort;
  /** Empty if that port is not meant to serve it. */
  readonly accepts: readonly TokenKind[];
  /** Returns OK, NOT_SERVED or the reason of the refusal. An empty token is none. */
  knock(token: string, message?: Buffer): Promise<string>;
}

/** All that the protos define. */
function grpcServices(): ServiceDefinition[] {
  const folder = join(__dirname, '../../lib/rpc/generated/heddle/v1');
  return readdirSync(folder).flatMap((file) =>
    Object.entries(jest.requireActual<Record<string, ServiceDefinition>>(join(folder, file)))
      .filter(([name]) => name.endsWith('Definition'))
      .map(([, service]) => service),
  );
}

/** A connection that is refused too often is closed, so each is replaced well before that. */
const KNOCKS_PER_CONNECTION = 100;

class Knocker {
  private readonly clients: grpc.Client[] = [];
  private knocks = 0;

  constructor(private readonly address: string) {}

  async knock(path: string, token: string, message: Buffer = Buffer.alloc(0)) {
    const client = (this.clients[Math.floor(this.knocks++ / KNOCKS_PER_CONNECTION)] ??=
      new grpc.Client(this.address, grpc.credentials.createInsecure(), {
        'grpc.use_local_subchannel_pool': 1,
      }));
    const metadata = new grpc.Metadata();
    if (token) metadata.set('authorization', `Bearer ${token}`);
    const same = (bytes: Buffer) => bytes;
    const call = client.makeBidiStreamRequest(path, same, same, metadata);
    call.on('error', () => undefined).resume();
    call.end(message);
    const status = await new Promise<grpc.StatusObject>((done) => call.on('status', done));
    if (status.code === grpc.status.UNIMPLEMENTED) return 'NOT_SERVED';
    return status.code === grpc.status.OK ? 'OK' : errorOf(status, this.address).reason;
  }

  close() {
    for (const client of this.clients) client.close();
  }
}

/** Every method on each of these ports, whether it is meant to be there or not. */
export function grpcDoors(addresses: Partial<Record<Port, string>>) {
  const knockers = Object.entries(addresses).map(
    ([port, address]) => [port as Port, new Knocker(address)] as const,
  );
  const doors = grpcServices().flatMap((service) =>
    Object.values(service.methods).flatMap((method) =>
      knockers.map(([port, knocker]): Door => ({
        operation: method.name,
        port,
        accepts: RULES[method.name]?.[port] ?? [],
        knock: (token, message) => knocker.knock(pathOf(service, method), token, message),
      })),
    ),
  );
  return { doors, close: () => knockers.forEach(([, knocker]) => knocker.close()) };
}

export async function expectAtEach(
  doors: readonly Door[],
  outcome: unknown,
  knock: (door: Door) => Promise<string>,
) {
  expect(doors.length).toBeGreaterThan(0);
  const nameOf = ({ port, operation }: Door) => `${port} ${operation}`;
  const outcomes = await Promise.all(doors.map(async (door) => [nameOf(door), await knock(door)]));
  expect(outcomes).toEqual(doors.map((door) => [nameOf(door), outcome]));
}
