/** SDK clients and bare gRPC stubs for a test cluster, closed after each test. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import {
  AmRmClient,
  HeddleClient,
  NmClient,
  type RegisterOptions,
  type Submission,
} from '../../client';
import { parseAddress } from '../../lib/address';
import { parseClientFile } from '../../lib/credentials';
import { Connection } from '../../lib/rpc/connection';
import type { ServiceDefinition } from '../../lib/rpc/definition';
import type { TestCluster } from './cluster';
import { waitFor } from './wait';

export const SMALL = { memoryMb: 64, vcores: 0 };
export const SLEEP = { command: ['sleep', '600'] };

export const refusal = (reason: string) => expect.objectContaining({ reason });

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export function readClientFile(path: string) {
  return parseClientFile(readFileSync(path, 'utf8'), path);
}

/** Call it in a `describe` inside the cluster's scope, so that it cleans up before the idle check. */
export function useSdk(cluster: TestCluster) {
  const endings: (() => unknown)[] = [];
  afterEach(async () => {
    for (const end of endings.splice(0).reverse()) await end();
    const admin = await HeddleClient.connect({ cluster: cluster.clientFile });
    const live = admin.listApplications({ states: ['SUBMITTED', 'ACCEPTED', 'RUNNING'] });
    for await (const { id } of live) await admin.kill(id);
    admin.close();
  });

  function closing<Closable extends { close(): unknown }>(closable: Closable): Closable {
    endings.push(() => closable.close());
    return closable;
  }

  async function client(file = cluster.clientFile) {
    return closing(await HeddleClient.connect({ cluster: file }));
  }

  async function unmanagedApplication(file = cluster.clientFile, submission: Submission = {}) {
    const submitter = await client(file);
    const id = await submitter.submit({ ...submission, kind: 'UNMANAGED' });
    const token = await waitFor(async () => (await submitter.getReport(id)).amRmToken);
    return { client: submitter, id, token };
  }

  async function master(
    file = cluster.clientFile,
    options: RegisterOptions = {},
    submission?: Submission,
  ) {
    const application = await unmanagedApplication(file, submission);
    const unmanaged = { token: application.token, cluster: file };
    const rm = closing(await AmRmClient.register({ ...options, unmanaged }));
    return { ...application, rm, nm: closing(new NmClient(rm)) };
  }

  function stub<Service extends ServiceDefinition>(
    service: Service,
    address: string,
    token: string,
  ) {
    return closing(new Connection([address])).stub(service, () => token);
  }

  /** Stands before `target`, and can cut the connection in place of passing an answer on. */
  async function lossyProxy(target: string) {
    const sockets: Socket[] = [];
    let doomed: string | undefined;
    const server = createServer({ noDelay: true }, (caller) => {
      const callee = connect({ ...parseAddress(target), noDelay: true });
      const cut = () => [caller, callee].forEach((socket) => socket.destroy());
      for (const socket of [caller, callee]) sockets.push(socket.on('error', cut).on('close', cut));
      caller.pipe(callee);
      let unread = Buffer.alloc(0);
      callee.on('data', (bytes: Buffer) => {
        unread = Buffer.concat([unread, bytes]);
        // An HTTP/2 frame starts with three bytes of length and one of type, 0 for a message.
        while (unread.length >= 9 && unread.length >= 9 + unread.readUIntBE(0, 3)) {
          const frame = unread.subarray(0, 9 + unread.readUIntBE(0, 3));
          unread = unread.subarray(frame.length);
          if (
            doomed !== undefined &&
            frame[3] === 0 &&
            frame.length > 9 &&
            frame.includes(doomed)
          ) {
            doomed = undefined;
            proxy.lost++;
            cut();
            return;
          }
          caller.write(frame);
        }
      });
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const proxy = {
      address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
      lost: 0,
      /** Loses the next message that holds this text. */
      lose: (text = '') => void (doomed = text),
      close() {
        server.close();
        for (const socket of sockets) socket.destroy();
      },
    };
    return closing(proxy);
  }

  return { closing, client, unmanagedApplication, master, stub, lossyProxy };
}
