/** One attempt of a job's driver, from its registration to its verdict. */
import { AmRmClient } from '../../../client';
import { formatAddress } from '../../../lib/address';
import { messageOf } from '../../../lib/errors';
import { type Logger, SILENT_LOGGER } from '../../../lib/logger';
import { RpcServer } from '../../../lib/rpc/server';
import { log, readPlan, requireVariable } from '../container';
import type { DatasetPlan } from '../dataset/host/plan';
import { GangDriver } from '../gang/gang-driver';
import { runGroups } from '../groups/groups-driver';
import type { GroupsPlan } from '../groups/plan';
import { GANG_OF_ONE } from '../job/command-job';
import { encodeEntry } from '../job/journal-format';
import type { JobPlan } from '../job/plan';
import { readOwnJob } from '../job/read';
import { memberRoutes } from '../rpc/member-service';
import type { Verdict } from '../tasks';
import type { Attempt, Hosting } from './attempt';
import { runCommandTasks } from './command-tasks';
import { ExecutorTokens } from './executor-tokens';
import { Scaling } from './scaling';

const SERVER_LOGGER: Logger = {
  ...SILENT_LOGGER,
  error: ({ err }, message) => log(`${message}: ${messageOf(err)}`),
};

function runJob(attempt: Attempt): Promise<Verdict> {
  const { rm, plan, serve, passFor } = attempt;
  const { tasks } = plan;
  if (tasks.kind !== 'replicas' && tasks.kind !== 'single') return runCommandTasks(attempt, tasks);
  attempt.scaling.offer([
    { group: '', refusal: () => 'has no executors', setBounds: () => undefined },
  ]);
  const replicas = tasks.kind === 'single' ? GANG_OF_ONE : tasks;
  const driver = new GangDriver(rm, { plan, replicas, passFor });
  serve(memberRoutes(driver.admit, driver.keep));
  return driver.run(readOwnJob(rm));
}

type Plan = JobPlan | GroupsPlan | DatasetPlan;

async function runPlan(hosting: Hosting, plan: Plan, planUrl: string): Promise<Verdict> {
  if ('groups' in plan) return runGroups(hosting, plan);
  if ('tasks' in plan) return runJob({ ...hosting, plan, planUrl });
  const { runDatasetProgram } = await import('../dataset/host/driver');
  return runDatasetProgram({ ...hosting, plan, planUrl });
}

/** Returns the exit code. */
export async function runDriver(planUrl: string): Promise<number> {
  const plan = readPlan() as Plan;
  const host = requireVariable('NM_HOST');
  const scaling: Scaling = new Scaling((entry) => rm.journal.append([encodeEntry(entry)]));
  const rm = await AmRmClient.register({
    control: { scale: (request, { user }) => scaling.scale(request, user) },
    onOutage: (error) => log(`Waiting for the ResourceManager: ${error.message}`),
  });
  const certificate = await rm.getCertificate();
  const transport = certificate ? 'tls' : 'plaintext';
  const server = await RpcServer.listen({ host, port: 0 }, 'executors', SERVER_LOGGER, transport);
  if (certificate) server.present(certificate);
  const tokens = new ExecutorTokens();
  const driverAddress = formatAddress({ host, port: server.port });
  log(`Executors report to ${driverAddress}.`);
  const hosting: Hosting = {
    rm,
    scaling,
    serve: (routes) => server.serve(routes, tokens.authenticate),
    passFor: (id) => ({ driverAddress, executorToken: tokens.issue(id) }),
  };
  const { succeeded, diagnostics } = await runPlan(hosting, plan, planUrl);
  log(succeeded ? 'Every task has succeeded.' : `The job has failed. ${diagnostics}`);
  await rm.finish(succeeded ? 'SUCCEEDED' : 'FAILED', { diagnostics });
  return 0;
}
