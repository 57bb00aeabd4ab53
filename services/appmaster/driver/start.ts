/** One attempt of a job's driver, from its registration to its verdict. */
import { AmRmClient } from '../../../client';
import { formatAddress } from '../../../lib/address';
import { messageOf } from '../../../lib/errors';
import { type Logger, SILENT_LOGGER } from '../../../lib/logger';
import { RpcServer } from '../../../lib/rpc/server';
import { log, readPlan, readWorkFile, requireVariable } from '../container';
import { GangDriver } from '../gang/gang-driver';
import { GANG_OF_ONE } from '../job/command-job';
import { LINES_FILE } from '../job/plan';
import { memberRoutes } from '../rpc/member-service';
import type { Verdict } from '../tasks';
import type { Attempt } from './attempt';
import { runCommandTasks } from './command-tasks';
import { fileSource, lineSource, rangeSource } from './core/task-source';
import { ExecutorTokens } from './executor-tokens';

const SERVER_LOGGER: Logger = {
  ...SILENT_LOGGER,
  error: ({ err }, message) => log(`${message}: ${messageOf(err)}`),
};

function runJob(attempt: Attempt): Promise<Verdict> {
  const { rm, plan, serve, passFor } = attempt;
  const { tasks } = plan;
  if (tasks.kind === 'range') return runCommandTasks(attempt, rangeSource(tasks));
  if (tasks.kind !== 'replicas' && tasks.kind !== 'single') {
    const sourceOf = tasks.kind === 'files' ? fileSource : lineSource;
    return runCommandTasks(attempt, sourceOf(readWorkFile(LINES_FILE), tasks.count));
  }
  const replicas = tasks.kind === 'single' ? GANG_OF_ONE : tasks;
  const driver = new GangDriver(rm, { plan, replicas, passFor });
  serve(memberRoutes(driver.admit, driver.keep));
  return driver.run();
}

/** Returns the exit code. */
export async function runDriver(planUrl: string): Promise<number> {
  const plan = readPlan();
  const host = requireVariable('NM_HOST');
  const server = await RpcServer.listen({ host, port: 0 }, 'executors', SERVER_LOGGER);
  const rm = await AmRmClient.register({
    host,
    rpcPort: server.port,
    onOutage: (error) => log(`Waiting for the ResourceManager: ${error.message}`),
  });
  const tokens = new ExecutorTokens();
  const driverAddress = formatAddress({ host, port: server.port });
  const { succeeded, diagnostics } = await runJob({
    rm,
    plan,
    planUrl,
    serve: (routes) => server.serve(routes, tokens.authenticate),
    passFor: (id) => ({ driverAddress, executorToken: tokens.issue(id) }),
  });
  log(succeeded ? 'Every task has succeeded.' : `The job has failed. ${diagnostics}`);
  await rm.finish(succeeded ? 'SUCCEEDED' : 'FAILED', { diagnostics });
  return 0;
}
