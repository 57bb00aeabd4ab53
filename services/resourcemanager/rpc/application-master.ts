import { ApplicationMasterServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/application_master';
import { type Route, routes } from '../../../lib/rpc/service';
import {
  allocateRequestFromWire,
  allocateResponseToWire,
  finishMasterRequestFromWire,
  registerMasterResponseToWire,
} from '../../../lib/rpc/wire/application-master';
import type { CoreHost } from '../host';

export function applicationMasterRoutes(host: CoreHost): Route[] {
  return routes(ApplicationMasterServiceDefinition, ['amrm'], {
    registerApplicationMaster: (request, { identity }) =>
      registerMasterResponseToWire(
        host.run((core) => core.registerMaster(identity.attemptId, request)),
      ),

    allocate: (request, { identity }) =>
      allocateResponseToWire(
        host.run((core) => core.allocate(identity.attemptId, allocateRequestFromWire(request))),
      ),

    async watch(_request, { identity: { attemptId }, signal, send }) {
      for await (const _ of host.topics.follow(attemptId, signal)) {
        host.run((core) => core.checkAttempt(attemptId));
        await send({});
      }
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
