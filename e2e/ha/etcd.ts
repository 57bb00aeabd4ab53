/** A real etcd, with every listener on loopback, and a proxy that loses what it is told to. */
import { Etcd3 } from 'etcd3';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { NO_FAULT_HANDLING } from '../../services/resourcemanager/ha/etcd';
import { RunningCommand, scratchFolder } from '../support';
import { beforeCleanUp } from '../support/scratch';

/** The first of `count` free ports in a row, below those that the kernel hands out. */
export async function freePortRun(count: number): Promise<number> {
  for (;;) {
    const first = randomInt(10_000, 32_000);
    const servers = Array.from({ length: count }, (_, at) =>
      createServer().listen(first + at, '127.0.0.1'),
    );
    const bound = await Promise.allSettled(servers.map((server) => once(server, 'listening')));
    await Promise.all(servers.map((server) => new Promise((closed) => server.close(closed))));
    if (bound.every(({ status }) => status === 'fulfilled')) return first;
  }
}

export interface EtcdOptions {
  readonly members?: number;
  readonly scheme?: 'http' | 'https';
  readonly flags?: readonly string[];
}

export class TestEtcd {
  private plain: Etcd3 | undefined;

  private constructor(
    readonly endpoints: readonly string[],
    private readonly members: readonly RunningCommand[],
  ) {
    beforeCleanUp(() => this.stop());
  }

  static async start(options: EtcdOptions = {}): Promise<TestEtcd> {
    const { members: count = 1, scheme = 'http', flags = [] } = options;
    const first = await freePortRun(2 * count);
    const urls = Array.from({ length: count }, (_, at) => ({
      client: `${scheme}://127.0.0.1:${first + 2 * at}`,
      peer: `http://127.0.0.1:${first + 2 * at + 1}`,
    }));
    const members = urls.map(
      ({ client, peer }, at) =>
        new RunningCommand('etcd', [
          ...['--name', `member-${at}`, '--data-dir', scratchFolder()],
          ...['--listen-client-urls', client, '--advertise-client-urls', client],
          ...['--listen-peer-urls', peer, '--initial-advertise-peer-urls', peer],
          ...['--initial-cluster', urls.map((each, n) => `member-${n}=${each.peer}`).join()],
          ...flags,
        ]),
    );
    for (const member of members) await member.waitForOutput(/ready to serve client/, 'stderr');
    return new TestEtcd(
      urls.map(({ client }) => client),
      members,
    );
  }

  /** For looking at and meddling with keys, in a plaintext etcd. */
  get client(): Etcd3 {
    const options = { hosts: [...this.endpoints], faultHandling: NO_FAULT_HANDLING };
    return (this.plain ??= new Etcd3(options));
  }

  /** The index of a member that does not lead etcd itself. */
  follower(): number {
    const leads = ({ stderr }: RunningCommand) =>
      [...stderr.matchAll(/became (leader|follower) at term/g)].at(-1)?.[1] === 'leader';
    return this.members.findIndex((member) => !leads(member));
  }

  /** Returns the function that lets it go on. */
  pause(member = 0): () => void {
    const { child } = this.members[member]!;
    child.kill('SIGSTOP');
    return () => void child.kill('SIGCONT');
  }

  async stop(): Promise<void> {
    this.plain?.close();
    await Promise.all(this.members.map((member) => member.stop('SIGKILL')));
  }
}

export class LossyProxy {
  private readonly pairs: { near: Socket; far: Socket }[] = [];
  private readonly server = createServer((near) => {
    const far = connect(Number(new URL(this.target).port), '127.0.0.1');
    for (const socket of [near, far]) socket.on('error', () => undefined);
    near.pipe(far).pipe(near);
    this.pairs.push({ near, far });
  });

  constructor(private readonly target: string) {}

  async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** On the connections that are open, requests arrive and replies do not. */
  loseReplies(): void {
    for (const { near, far } of this.pairs) far.unpipe(near).resume();
  }

  close(): void {
    this.server.close();
    for (const { near, far } of this.pairs) for (const socket of [near, far]) socket.destroy();
  }
}
