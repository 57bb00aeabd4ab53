import type { QueueChanges } from '../lib/protocol/queues';
import type { User } from '../lib/protocol/users';
import type { Stub } from '../lib/rpc/connection';
import { findCluster } from './discovery';
import type { CallOptions, ClusterOptions } from './options';
import { Link } from './rpc/link';
import { AdminServiceDefinition } from './rpc/services';

export interface NewUser {
  readonly name: string;
  /** The first is the primary group. Default: none. */
  readonly groups?: readonly string[] | undefined;
  /** Default: false. */
  readonly admin?: boolean | undefined;
}

/** Operates a cluster. It needs an admin's client file. */
export class AdminClient {
  private readonly admin: Stub<typeof AdminServiceDefinition>;

  private constructor(private readonly link: Link) {
    this.admin = link.stub(AdminServiceDefinition);
  }

  /** Reads the client file. The first call makes the connection. */
  static async connect(options: ClusterOptions = {}): Promise<AdminClient> {
    const { adminAddresses, token } = await findCluster(options.cluster);
    return new AdminClient(new Link(adminAddresses, token, 'user', options));
  }

  /** What `heddle nodemanager --join` needs. */
  async getJoinToken({ signal }: CallOptions = {}): Promise<string> {
    return (await this.link.call((call) => this.admin.getJoinToken({}, call), signal)).joinToken;
  }

  /** Returns the text of the user's client file. A user of the same name is replaced. */
  async addUser(newUser: NewUser, { signal }: CallOptions = {}): Promise<string> {
    const user = {
      name: newUser.name,
      groups: newUser.groups ?? [],
      admin: newUser.admin ?? false,
    };
    return (await this.link.call((call) => this.admin.addUser({ user }, call), signal)).clientFile;
  }

  async listUsers({ signal }: CallOptions = {}): Promise<User[]> {
    return [...(await this.link.call((call) => this.admin.listUsers({}, call), signal)).users];
  }

  /** Makes a user's client file stop working. Their applications keep running. */
  async revokeUser(name: string, { signal }: CallOptions = {}): Promise<void> {
    await this.link.call((call) => this.admin.revokeUser({ name }, call), signal);
  }

  /** Has the ResourceManager reread its queue file. A bad one is a BAD_FILE, and changes nothing. */
  refreshQueues({ signal }: CallOptions = {}): Promise<QueueChanges> {
    return this.link.call((call) => this.admin.refreshQueues({}, call), signal);
  }

  /** Fails the calls in progress with CANCELLED. */
  close(): void {
    this.link.close();
  }
}
