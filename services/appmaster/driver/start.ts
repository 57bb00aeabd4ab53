/** One attempt of a job's driver, from its registration to its verdict. */
import { AmRmClient, type ContainerLaunchContext, nodeCommand } from '../../../client';
import { formatAddress } from '../../../lib/address';
import { messageOf } from '../../../lib/errors';
import { type Logger, SILENT_LOGGER } from '../../../lib/logger';
import { RpcServer } from '../../../lib/rpc/server';
import { executorSize } from '../allocator/executor-size';
import { log, readPlan, readWorkFile, requireVariable } from '../container';
import {
  type ExecutorCredentials,
  type JobPlan,
  LINES_FILE,
  PLAN_FILE,
  PROGRAM_FILE,
  SHIPPED_FOLDER,
} from '../job/plan';
import { executorRoutes } from '../rpc/executor-service';
import { lineSource, rangeSource, type TaskSource } from './core/task-source';
import { Driver } from './driver';
import { ExecutorTokens } from './executor-tokens';

const STAGE = 0;

const SERVER_LOGGER: Logger = {
  ...SILENT_LOGGER,
  error: ({ err }, message) => log(`${message}: ${messageOf(err)}`),
};

function sourceOf({ tasks }: JobPlan): TaskSource {
  return tasks.kind === 'range'
    ? rangeSource(tasks)
    : lineSource(readWorkFile(LINES_FILE), tasks.count);
}

/** The job's variables are in the plan, not here: NODE_OPTIONS or PATH are for its tasks alone. */
function executorContext(
  plan: JobPlan,
  planUrl: string,
  credentials: ExecutorCredentials,
): ContainerLaunchContext {
  return {
    command: nodeCommand(PROGRAM_FILE, 'executor'),
    tokens: Buffer.from(JSON.stringify(credentials)),
    localResources: [
      plan.program,
      { name: PLAN_FILE, url: planUrl },
      ...plan.files.map((file) => ({ ...file, name: `${SHIPPED_FOLDER}/${file.name}` })),
    ],
    killGraceMs: plan.task.killGraceMs,
  };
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
  const driver = new Driver(rm, {
    stage: STAGE,
    source: sourceOf(plan),
    retries: plan.retries,
    maxExecutors: plan.maxExecutors,
    executorSize: executorSize(plan.task.resource),
    launchContextOf: (executorId) =>
      executorContext(plan, planUrl, {
        driverAddress: formatAddress({ host, port: server.port }),
        executorToken: tokens.issue(executorId),
        fileToken: rm.fileToken,
      }),
  });
  server.serve(executorRoutes(driver.serve), tokens.authenticate);
  const { succeeded, diagnostics } = await driver.run();
  log(succeeded ? 'Every task has succeeded.' : `The job has failed. ${diagnostics}`);
  await rm.finish(succeeded ? 'SUCCEEDED' : 'FAILED', { diagnostics });
  return 0;
}
