/** An executor: it runs what its driver sends, and lives no longer than its stream to the driver. */
import { HeddleError, messageOf } from '../../../lib/errors';
import { log, takeCredentials } from '../container';
import type { ExecutorCredentials } from '../job/plan';
import { connectToDriver } from '../rpc/executor-service';
import type { MakeTaskExecutor } from './task-executor';
import { TaskQueue } from './task-queue';

/** Returns the exit code. */
export async function runExecutor(makeRunner: MakeTaskExecutor): Promise<number> {
  const { driverAddress, executorToken, ...given } = takeCredentials() as ExecutorCredentials;
  const runner = await makeRunner(given);
  const driver = connectToDriver(driverAddress, executorToken);
  const queue = new TaskQueue(runner, driver.send);
  const receive = async (): Promise<void> => {
    for await (const orders of driver.orders) queue.obey(orders);
  };
  // The executor outlives its task's grace period, or a task that cleans up would get SIGPIPE.
  const terminated = new Promise<never>((_, reject) => {
    process.on('SIGTERM', () => reject(new HeddleError('CANCELLED', 'It was sent SIGTERM.')));
  });
  const ending = new AbortController();
  try {
    await Promise.race([
      receive(),
      queue.work(ending.signal),
      runner.failed ?? terminated,
      terminated,
    ]);
    log('The driver has no more work for this executor.');
    return 0;
  } catch (error) {
    log(`This executor cannot go on: ${messageOf(error)}`);
    return 1;
  } finally {
    ending.abort();
    driver.close();
    // The NodeManager would do this too, but it may be the very thing that has died.
    await runner.stop();
  }
}
