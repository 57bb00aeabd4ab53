import { HeddleError, quote } from '../../../lib/errors';
import type { Policy } from './policy';

const QUEUE = 'root.default';
/** Without a limit, a burst of jobs fills the cluster with masters that all wait for workers. */
const MASTER_SHARE = 0.5;

/** One queue: higher priority first, then older first. Room that one cannot use goes to the next. */
export const FIFO_POLICY: Policy = {
  queueFor(requested) {
    if (requested === undefined || requested === 'default' || requested === QUEUE) return QUEUE;
    throw new HeddleError(
      'UNKNOWN_QUEUE',
      `There is no queue ${quote(requested)}. The only queue is ${QUEUE}.`,
    );
  },
  compareApplications: (a, b) => b.spec.priority - a.spec.priority || a.serial - b.serial,
  masterLimit: (clusterTotal) => clusterTotal.map((amount) => Math.ceil(amount * MASTER_SHARE)),
};
