import { Doorbell, sleep } from '../../../lib/async';
import {
  type AllocateRequest,
  type AllocateResponse,
  ApplicationMasterServiceDefinition,
} from '../../../lib/rpc/generated/heddle/v1/application_master';
import { type Route, routes } from '../../../lib/rpc/service';
import {
  allocateRequestFromWire,
  allocateResponseToWire,
  finishMasterRequestFromWire,
  registerMasterResponseToWire,
} from '../../../lib/rpc/wire/application-master';
import { required } from '../../../lib/rpc/wire/common';
import type { CoreHost } from '../host';

export function applicationMasterRoutes(host: CoreHost): Route[] {
  /** Most replies leave at once. One with containers that the RM is to remember waits for the store. */
  function onceRemembered<Reply>(
    attemptId: string,
    reply: Reply,
    containers: number,
  ): Reply | Promise<Reply> {
    const waits = containers > 0 && host.run((core) => core.remembersContainers(attemptId));
    return waits ? host.runDurably(() => reply) : reply;
  }

  function allocate(
    attemptId: string,
    request: AllocateRequest,
  ): AllocateResponse | Promise<AllocateResponse> {
    const reply = allocateResponseToWire(
      host.run((core) => core.allocate(attemptId, allocateRequestFromWire(request))),
    );
    const { allocatedContainers: fresh, containersFromPreviousAttempts: kept } = reply;
    return onceRemembered(attemptId, reply, fresh.length + kept.length);
  }

  /** Resolves when the attempt may be rung again, and rejects if it has ended. */
  async function ring(attemptId: string, send: () => Promise<void>): Promise<void> {
    const pauseMs = host.run((core) => core.ringing(attemptId));
    await send();
    if (pauseMs > 0) await sleep(pauseMs);
  }

  return routes(ApplicationMasterServiceDefinition, ['amrm'], {
    registerApplicationMaster(request, { identity: { attemptId } }) {
      const reply = registerMasterResponseToWire(
        host.run((core) => core.registerMaster(attemptId, request)),
      );
      return onceRemembered(attemptId, reply, reply.containersFromPreviousAttempts.length);
    },

    allocate: (request, { identity }) => allocate(identity.attemptId, request),

    async watch(_request, { identity: { attemptId }, signal, send }) {
      for await (const _ of host.topics.follow(attemptId, signal))
        await ring(attemptId, () => send({}));
    },

    async allocateStream(messages, { identity: { attemptId }, send, asCall }) {
      host.run((core) => core.checkAttempt(attemptId));
      const [ended, bell] = [new AbortController(), new Doorbell()];
      const ringDoorbells = async (): Promise<void> => {
        const rings = host.topics.follow(attemptId, ended.signal, bell);
        await rings.next();
        for await (const _ of rings) await ring(attemptId, () => send({ reply: undefined }));
      };
      const answerRequests = async (): Promise<void> => {
        for await (const message of messages) {
          const request = required('request', message.request);
          const reply = await asCall('Allocate', request, () => {
            // The core rings again for whatever this reply leaves behind.
            bell.silence();
            return allocate(attemptId, request);
          });
          await send({ reply });
        }
      };
      await Promise.race([ringDoorbells(), answerRequests()]).finally(() => ended.abort());
    },

    authorizeClient({ clientUser, serial }, { identity }) {
      host.run((core) => core.authorizeClient(identity.attemptId, clientUser, serial));
      return {};
    },

    async finishApplicationMaster(request, { identity }) {
      await host.runDurably((core) =>
        core.finishMaster(identity.attemptId, finishMasterRequestFromWire(request)),
      );
      return {};
    },
  });
}
