/** `heddle submit job.yaml`, from a parsed command line to its exit status. */
import type { HeddleClient } from '../../client';
import { hasEnded } from '../../lib/protocol/applications';
import { DEFAULT_KILL_GRACE_MS } from '../../lib/protocol/launch-context';
import { type Group, GROUPS_APPLICATION_TYPE } from '../../services/appmaster/groups/group-job';
import { submitGroupJob } from '../../services/appmaster/groups/submit';
import { applicationIdOf, withClient } from '../cluster';
import { EXIT, UsageError } from '../failure';
import { checkFileFlags } from '../jobs/file-flags';
import { sendFiles } from '../jobs/files';
import { sendInputFiles } from '../jobs/input-files';
import { launch } from '../jobs/launch';
import type { SubmitLine } from '../jobs/submit';
import { oneLine, print, say } from '../output';
import { Carrier } from './carry';
import { outlineOf } from './outline';
import { type JobFilePlan, planJobFile, type UnsentGroup, type UnsentMaster } from './plan';
import { loadJobYaml } from './read';
import type { Overrides } from './settings';

const GROUP_FLAGS = [
  '--executors',
  '--speculate',
  '--output',
  '--retries',
  '--task-timeout',
  '--rerun-failed',
];

function overridesOf({ flags, typedFlags }: SubmitLine): Overrides {
  const { memory, vcores, ...others } = flags;
  return {
    ...others,
    ...(typedFlags.includes('--memory') && { memory }),
    ...(typedFlags.includes('--vcores') && { vcores }),
  };
}

function checkLine({ args, typedFlags }: SubmitLine): void {
  if (args.length > 0) {
    throw new UsageError('A job file takes no arguments. Pass values to it with --env NAME=VALUE.');
  }
  if (typedFlags.includes('--driver-memory')) {
    throw new UsageError('--driver-memory is for a dataset program: leave it out.');
  }
}

function checkFlagsApply({ groups, master }: JobFilePlan, { typedFlags }: SubmitLine): void {
  const forGroups = master && typedFlags.find((flag) => GROUP_FLAGS.includes(flag));
  if (forGroups) throw new UsageError(`${forGroups} is for groups, and this file has a master.`);
  const forTasks = typedFlags.find((flag) => flag === '--executors' || flag === '--speculate');
  if (forTasks && groups.every(({ tasks }) => ['single', 'replicas'].includes(tasks.kind))) {
    throw new UsageError(`${forTasks} is for groups of many tasks, and this file has none.`);
  }
}

async function submitMaster(
  client: HeddleClient,
  { application }: JobFilePlan,
  { resource, attempts, files, ...context }: UnsentMaster,
  signal: AbortSignal,
): Promise<string> {
  const localResources = await sendFiles(client, files, signal);
  const amContainerSpec = { ...context, localResources };
  return client.submit({ ...application, resource, maxAppAttempts: attempts, amContainerSpec });
}

async function send(client: HeddleClient, group: UnsentGroup, signal: AbortSignal): Promise<Group> {
  const { tasks } = group;
  return {
    ...group,
    files: await sendFiles(client, group.files, signal),
    tasks:
      tasks.kind === 'files'
        ? { ...tasks, files: await sendInputFiles(client, tasks.files, signal) }
        : tasks,
  };
}

/** Nothing if the application has left nothing to run, which it then says. */
async function carrierOf(
  client: HeddleClient,
  name: string,
  groups: readonly UnsentGroup[],
): Promise<Carrier | undefined> {
  const { id, applicationType, state } = await client.getReport(
    await applicationIdOf(client, name),
  );
  if (applicationType !== GROUPS_APPLICATION_TYPE) {
    throw new UsageError(`${id} did not run a job file's groups, so it has none to carry on.`);
  }
  if (!hasEnded(state)) {
    throw new UsageError(
      `${id} has not ended. Use \`heddle wait ${id}\` or \`heddle kill ${id}\` first.`,
    );
  }
  const carrier = await Carrier.read(client, id, groups);
  if (carrier.groupsLeft.length > 0) {
    say(`Running what ${id} left undone, in ${carrier.groupsLeft.join(', ')}.`);
    return carrier;
  }
  say(`Every group succeeded in ${id}, so there is nothing to run again.`);
  return undefined;
}

/** Returns the exit status. */
export async function submitJobFile(line: SubmitLine): Promise<number> {
  const { file, flags, clientFile } = line;
  checkLine(line);
  const plan = await planJobFile(file, await loadJobYaml(file), overridesOf(line));
  const { application, groups, master } = plan;
  const outputs = [...new Set(groups.flatMap((group) => group.outputs ?? []))];
  checkFlagsApply(plan, line);
  checkFileFlags([], { ...flags, ...(outputs.length > 0 && { output: outputs }) });
  if (flags.check) {
    await print(`${oneLine(file)} is a valid job file.\n\n${outlineOf(plan)}`);
    return EXIT.success;
  }
  const { rerunFailed } = flags;
  const carrier =
    rerunFailed &&
    (await withClient(clientFile, (client) => carrierOf(client, rerunFailed, groups)));
  if (rerunFailed && !carrier) return EXIT.success;
  const submit = async (client: HeddleClient, signal: AbortSignal): Promise<string> => {
    if (master) return submitMaster(client, plan, master, signal);
    const carried = carrier ? await carrier.carry(client, signal) : undefined;
    const sent: Group[] = [];
    for (const group of groups) {
      sent.push({ ...(await send(client, group, signal)), carried: carried?.get(group.name) });
    }
    return submitGroupJob(client, { ...application, groups: sent }, signal);
  };
  const graces = (master ? [master] : groups).map(
    (each) => each.killGraceMs ?? DEFAULT_KILL_GRACE_MS,
  );
  const job = { verb: 'submit', submit, outputs, killGraceMs: Math.max(...graces) } as const;
  return launch(() => Promise.resolve(job), flags, clientFile);
}
