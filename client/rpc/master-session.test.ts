import { SILENT_LOGGER } from '../../lib/logger';
import { ApplicationMasterServiceDefinition } from '../../lib/rpc/generated/heddle/v1/application_master';
import { RpcServer } from '../../lib/rpc/server';
import { routes } from '../../lib/rpc/service';
import {
  allocateResponseToWire,
  registerMasterResponseToWire,
} from '../../lib/rpc/wire/application-master';
import { MasterState, type News } from '../core/master-state';
import { Link } from './link';
import { MasterSession } from './master-session';

const attemptId = 'appattempt_1_0001_000002';
const resource = { memoryMb: 64, vcores: 0 };
const kept = (sequence: number) => ({
  id: `container_e01_1_0001_01_00000${sequence}`,
  ...{ nodeId: 'a:1', rack: '/r', resource, priority: 0, allocationRequestId: 0 },
  ...{ locality: 'OFF_SWITCH' as const, containerToken: '', expiresAtMs: 0 },
});

/** Registers at epoch 2, and answers Allocate at `epoch` with these containers. */
async function scriptedRm(epoch: number, sequences: number[]) {
  const server = await RpcServer.listen({ host: '127.0.0.1', port: 0 }, 'AMs', SILENT_LOGGER);
  const epochsSent: number[] = [];
  const handlers = routes(ApplicationMasterServiceDefinition, ['amrm'], {
    registerApplicationMaster: () =>
      registerMasterResponseToWire({
        ...{ applicationAttemptId: attemptId, queue: 'q', epoch: 2, heartbeatIntervalMs: 1 },
        ...{ minimumCapability: resource, maximumCapability: resource, fileToken: '' },
        clientToAmTokenMasterKey: new Uint8Array(),
        containersFromPreviousAttempts: [kept(2)],
        nmTokensFromPreviousAttempts: [],
      }),
    async allocateStream(messages, { send }) {
      for await (const { request } of messages) {
        epochsSent.push(request!.epoch);
        const reply = allocateResponseToWire({
          ...{ responseId: 1, epoch, headroom: resource, numClusterNodes: 1 },
          ...{ allocatedContainers: [], completedContainers: [], nmTokens: [] },
          containersFromPreviousAttempts: sequences.map(kept),
        });
        await send({ reply });
      }
    },
  });
  server.serve(handlers, () => ({ kind: 'amrm', attemptId }));
  return { server, epochsSent, address: `127.0.0.1:${server.port}` };
}

test('a reply with a lower epoch is dropped, and the call goes to the next address', async () => {
  const [deposed, leader] = [await scriptedRm(1, [9]), await scriptedRm(2, [2, 3])];
  const link = new Link([deposed.address, leader.address], undefined, 'token', 'container', {});
  const session = new MasterSession(link, new MasterState(), {
    host: '',
    rpcPort: 0,
    trackingUrl: '',
  });
  try {
    expect((await session.register()).kept).toMatchObject([kept(2)]);
    const news = await new Promise<News>((onResponse, reject) => {
      session.run({ onResponse, onRefusal: reject, onRegistration: reject }).catch(reject);
    });
    // The one that it knew already is not announced twice.
    expect(news.kept).toMatchObject([kept(3)]);
    expect(deposed.epochsSent).toEqual([2]);
  } finally {
    session.stop();
    link.close();
    await Promise.all([deposed, leader].map(({ server }) => server.close()));
  }
});
