import { type HeddleClient, type LocalResource, nodeCommand } from '../../../client';
import { checkLimit } from '../../../lib/limits';
import { distPath } from '../../../lib/package';
import type { PlannedRequest } from '../../../lib/protocol/applications';
import { type CommandJob, countTasks, JOB_LIMITS } from '../job/command-job';
import type { GroupFacts } from '../job/journal-format';
import { LINES_FILE, PLAN_FILE, PROGRAM_FILE } from '../job/plan';
import { driverSize, linesOf, plannedRequestOf, planOf } from '../job/submit';
import { type Group, type GroupJob, GROUPS_APPLICATION_TYPE } from './group-job';
import type { GroupPlan, GroupsPlan } from './plan';

/** The driver's room for the list of the files that one group passes on. */
const HANDOVER_BYTES = 128 * 1024 * 1024;

const RUNS: Readonly<Record<Group['tasks']['kind'], GroupFacts['runs']>> = {
  range: 'tasks',
  lines: 'tasks',
  files: 'tasks',
  kept: 'tasks',
  replicas: 'gang',
  single: 'command',
};

function commandJobOf(group: Group): CommandJob {
  const { tasks } = group;
  if (tasks.kind !== 'kept') return { ...group, tasks };
  return {
    ...group,
    tasks: tasks.each === 'file' ? { kind: 'files', files: [] } : { kind: 'lines', lines: [] },
  };
}

function plannedRequestsOf(groups: readonly Group[]): PlannedRequest[] {
  return groups
    .filter(({ carried }) => !carried?.isWhole)
    .map((group) => {
      const { purpose = '', ...request } = plannedRequestOf(commandJobOf(group));
      const opening = `The group ${group.name} cannot run. ${purpose}`.trim();
      return { ...request, label: group.label, purpose: opening };
    });
}

function passesFiles(groups: readonly Group[]): boolean {
  const needed = new Set(groups.flatMap(({ needs }) => needs));
  return groups.some(({ name, outputs }) => needed.has(name) && outputs?.length);
}

/** Returns the application's id once it is stored. `signal` stops only the uploads. */
export async function submitGroupJob(
  client: HeddleClient,
  { groups, ...application }: GroupJob,
  signal: AbortSignal,
): Promise<string> {
  const upload = async (name: string, content: string | Buffer): Promise<LocalResource> => ({
    name,
    url: await client.files.uploadBytes(content, { signal }),
  });
  const program = await client.files.upload(distPath('appmaster.js'), {
    name: PROGRAM_FILE,
    signal,
  });
  let listBytes = 0;
  const plans: GroupPlan[] = [];
  for (const group of groups) {
    const { name, needs, label, tasks, tasksKey, byTask, carried } = group;
    const command = commandJobOf(group);
    const lines = linesOf(command) ?? [];
    const text = Buffer.from(`${lines.join('\n')}\n`);
    listBytes += lines.length > 0 ? text.length : 0;
    checkLimit("The size in bytes of all groups' inputs", listBytes, JOB_LIMITS.linesBytes);
    const inputs = lines.length > 0 ? [await upload(LINES_FILE, text)] : [];
    const job = { ...planOf(command, program, inputs), settings: undefined };
    const facts = { runs: RUNS[tasks.kind], tasksKey, byTask, carried };
    const jobUrl = facts.runs === 'tasks' ? (await upload(PLAN_FILE, JSON.stringify(job))).url : '';
    const keptInputs = tasks.kind === 'kept' ? tasks : undefined;
    plans.push({ name, needs, label, facts, job, jobUrl, keptInputs });
  }
  const plan = JSON.stringify({ groups: plans } satisfies GroupsPlan);
  const planFile = await upload(PLAN_FILE, plan);
  const jobs = groups.map(commandJobOf);
  // Each task has a bit, and a listed one an offset of four bytes. A parsed plan grows.
  const taskBytes = jobs.map(
    ({ tasks }) => countTasks(tasks) * (tasks.kind === 'range' ? 1 / 8 : 5),
  );
  const heldBytes = taskBytes.reduce((sum, bytes) => sum + bytes, listBytes + 4 * plan.length);
  return client.submit({
    ...application,
    applicationType: GROUPS_APPLICATION_TYPE,
    resource: driverSize([], heldBytes + (passesFiles(groups) ? HANDOVER_BYTES : 0)),
    plannedRequests: plannedRequestsOf(groups),
    amContainerSpec: {
      command: nodeCommand(PROGRAM_FILE, 'driver', planFile.url),
      localResources: [program, planFile],
    },
  });
}
