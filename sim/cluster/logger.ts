import type { Logger } from '../../lib/logger';
import { describeMessage } from '../describe';
import type { Process } from '../world/world';
import type { Cluster } from './cluster';

/** A daemon's log goes to the trace. No modelled fault is a reason to log an error. */
export function loggerOf(cluster: Cluster, process: Process): Logger {
  const { world } = cluster;
  const note: Logger['info'] = (fields, message) => {
    world.trace(process.name, () => `${message} ${describeMessage(fields)}`);
    cluster.tell('logged', process, fields, message);
  };
  return {
    debug: () => undefined,
    info: note,
    warn: note,
    error: (fields, message) => world.bug(`${process.name} logged "${message}"`, fields.err),
  };
}
