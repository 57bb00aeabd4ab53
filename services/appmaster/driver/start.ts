/** One attempt of a job's driver, from its registration to its verdict. */
import { AmRmClient, type ContainerLaunchContext, nodeCommand } from '../../../client';
import { formatAddress } from '../../../lib/address';
import { messageOf } from '../../../lib/errors';
import { type Logger, SILENT_LOGGER } from '../../../lib/logger';
import { RpcServer } from '../../../lib/rpc/server';
import type { Route } from '../../../lib/rpc/service';
import { executorSize } from '../allocator/executor-size';
import { log, readPlan, readWorkFile, requireVariable } from '../container';
import { GangDriver } from '../gang/gang-driver';
import { GANG_OF_ONE } from '../job/command-job';
import {
  type DriverPass,
  type ExecutorCredentials,
  type JobPlan,
  LINES_FILE,
  PLAN_FILE,
  PROGRAM_FILE,
  SHIPPED_FOLDER,
} from '../job/plan';
import { executorRoutes } from '../rpc/executor-service';
import { memberRoutes } from '../rpc/member-service';
import type { Verdict } from '../tasks';
import { fileSource, lineSource, rangeSource, type TaskSource } from './core/task-source';
import { Driver } from './driver';
import { ExecutorTokens } from './executor-tokens';

const STAGE = 0;

const SERVER_LOGGER: Logger = {
  ...SILENT_LOGGER,
  error: ({ err }, message) => log(`${message}: ${messageOf(err)}`),
};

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

interface Attempt {
  readonly rm: AmRmClient;
  readonly plan: JobPlan;
  readonly planUrl: string;
  readonly serve: (routes: readonly Route[]) => void;
  /** What lets one executor or member reach this driver. */
  readonly passFor: (id: number) => DriverPass;
}

function runTasks(
  { rm, plan, planUrl, serve, passFor }: Attempt,
  source: TaskSource,
): Promise<Verdict> {
  const driver = new Driver(rm, {
    stage: STAGE,
    source,
    retries: plan.retries,
    taskMemoryMb: plan.task.resource.memoryMb,
    maxExecutors: plan.executors.max,
    executorSize: executorSize(plan.task.resource),
    launchContextOf: (executorId) =>
      executorContext(plan, planUrl, { ...passFor(executorId), fileToken: rm.fileToken }),
  });
  serve(executorRoutes(driver.serve));
  return driver.run();
}

function runJob(attempt: Attempt): Promise<Verdict> {
  const { rm, plan, serve, passFor } = attempt;
  const { tasks } = plan;
  if (tasks.kind === 'range') return runTasks(attempt, rangeSource(tasks));
  if (tasks.kind !== 'replicas' && tasks.kind !== 'single') {
    const sourceOf = tasks.kind === 'files' ? fileSource : lineSource;
    return runTasks(attempt, sourceOf(readWorkFile(LINES_FILE), tasks.count));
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
