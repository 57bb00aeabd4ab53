/** gRPC health and reflection, which every daemon's ports offer beside Heddle's own services. */
import type { Guard } from './guard';
import { addHealth, type HealthSwitch } from './health-service';
import { reflectionRoutes } from './reflection';
import type { RpcServer } from './server';
import type { Authenticate, Route } from './service';

/** A server that is given other routes keeps its health service, and those who watch it. */
const switches = new WeakMap<RpcServer, HealthSwitch>();

/**
 * Starts serving `routes`, with reflection for any valid token. Health needs no token, since
 * probes have none and it reveals nothing. Returns the switch for what health answers.
 */
export function serveWithStandardServices(
  server: RpcServer,
  routes: readonly Route[],
  authenticate: Authenticate,
  guards: readonly Guard[] = [],
): HealthSwitch {
  const setServing = switches.get(server) ?? addHealth(server.grpc);
  switches.set(server, setServing);
  server.serve([...routes, ...reflectionRoutes(routes)], authenticate, guards);
  return setServing;
}
