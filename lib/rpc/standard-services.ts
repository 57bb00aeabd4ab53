/** gRPC health and reflection, which every daemon's ports offer beside Heddle's own services. */
import type { Guard } from './guard';
import { addHealth } from './health-service';
import { reflectionRoutes } from './reflection';
import type { RpcServer } from './server';
import type { Authenticate, Route } from './service';

/**
 * Starts serving `routes`, with reflection for any valid token. Health needs no token, since
 * probes have none and it reveals nothing. Returns the switch for what health answers.
 */
export function serveWithStandardServices(
  server: RpcServer,
  routes: readonly Route[],
  authenticate: Authenticate,
  guards: readonly Guard[] = [],
): (serving: boolean) => void {
  const setServing = addHealth(server.grpc);
  server.serve([...routes, ...reflectionRoutes(routes)], authenticate, guards);
  return setServing;
}
