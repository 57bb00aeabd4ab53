import type { Resource } from '../../../lib/resources';

const OVERHEAD_FACTOR = 0.1;
/** Room for the executor's own Node.js process, where Spark leaves 384 MB for a JVM. */
const MINIMUM_OVERHEAD_MB = 96;

/** The container for an executor that runs tasks of this size, one at a time. */
export function executorSize(task: Resource): Resource {
  const overheadMb = Math.max(Math.floor(task.memoryMb * OVERHEAD_FACTOR), MINIMUM_OVERHEAD_MB);
  return { ...task, memoryMb: task.memoryMb + overheadMb };
}
