import { Connection } from '../../../lib/rpc/connection';
import { containerCa } from '../../../lib/tls/ca-file';
import { trusting } from '../../../lib/tls/handshake';
import { masterRole } from '../../../lib/tls/roles';
import { requireVariable } from '../container';

/** From a container to the driver that started it. Under TLS, no other attempt's will do. */
export function driverConnection(address: string): Connection {
  const ca = containerCa();
  const trust = ca && trusting(ca, masterRole(requireVariable('HEDDLE_ATTEMPT_ID')));
  return new Connection([address], trust);
}
