/** gRPC health and reflection, which every daemon's ports offer beside Heddle's own services. */
import type * as grpc from '@grpc/grpc-js';
import { loadFileDescriptorSetFromBuffer, type PackageDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { HealthImplementation } from 'grpc-health-check';
import { readFileSync } from 'node:fs';
import type { Logger } from '../logger';
import { distPath } from '../package';
import type { RpcServer } from './server';
import { type Authenticate, bearerToken, refusalStatus, type Route } from './service';

let descriptors: PackageDefinition | undefined;

type ReflectionCall = grpc.ServerDuplexStream<unknown, unknown>;

function addReflection(
  server: RpcServer,
  services: string[],
  authenticate: Authenticate,
  logger: Logger,
): void {
  const guard = (handler: grpc.UntypedHandleCall) => (call: ReflectionCall) => {
    try {
      authenticate(bearerToken(call.metadata));
    } catch (error) {
      call.emit('error', refusalStatus(error, 'Reflection', logger));
      return;
    }
    (handler as (call: ReflectionCall) => void)(call);
  };
  descriptors ??= loadFileDescriptorSetFromBuffer(readFileSync(distPath('descriptors.binpb')));
  new ReflectionService(descriptors, { services }).addToServer({
    addService: (definition, handlers) => {
      const guarded = Object.entries(handlers).map(
        ([name, handler]) => [name, guard(handler)] as const,
      );
      server.grpc.addService(definition, Object.fromEntries(guarded));
    },
  });
}

/**
 * Starts serving `routes`, with reflection for any valid token. Health needs no token, since
 * probes have none and it reveals nothing. Returns the switch for what health answers.
 */
export function serveWithStandardServices(
  server: RpcServer,
  routes: readonly Route[],
  authenticate: Authenticate,
  logger: Logger,
): (serving: boolean) => void {
  const health = new HealthImplementation({ '': 'NOT_SERVING' });
  health.addToServer(server.grpc);
  addReflection(
    server,
    [...new Set(routes.map((route) => route.service.fullName))],
    authenticate,
    logger,
  );
  server.serve(routes, authenticate);
  return (serving) => {
    health.setStatus('', serving ? 'SERVING' : 'NOT_SERVING');
  };
}
