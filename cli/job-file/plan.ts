/** Turns a job file and the flags over it into a job that has passed every check that needs no cluster. */
import { createHash } from 'node:crypto';
import { dirname, parse, posix } from 'node:path';
import type { YamlValue } from '../../lib/config/yaml-file';
import { HeddleError, quote } from '../../lib/errors';
import { checkLimit, LIMITS } from '../../lib/limits';
import { checkLaunchContext } from '../../lib/protocol/launch-context';
import { checkResource } from '../../lib/resources';
import { readTextFile } from '../../lib/text-file';
import type { Group, GroupJob, KeptInputs } from '../../services/appmaster/groups/group-job';
import { checkCommandJob, JOB_LIMITS } from '../../services/appmaster/job';
import { splitInputLines } from '../../services/appmaster/job/input-lines';
import { filesToSend, type FileToSend, previewOf } from '../jobs/files';
import { findInputFiles, type InputFile } from '../jobs/input-files';
import type { StatedFile, StatedGroup, StatedMaster } from './keys';
import { Problems } from './problems';
import { hasManyTasks, readJobYaml } from './read';
import {
  type ContainerSettings,
  containerSettings,
  locate,
  overDefaults,
  type Overrides,
  type Surroundings,
  withHome,
} from './settings';
import { argumentsOf } from './shell';
import type { Placed } from './values';

type UnsentTasks =
  | Exclude<Group['tasks'], { kind: 'files' }>
  | { readonly kind: 'files'; readonly files: readonly InputFile[] };

export interface UnsentGroup extends Omit<Group, 'tasks' | 'files'> {
  readonly tasks: UnsentTasks;
  readonly files: readonly FileToSend[];
}

export interface UnsentMaster extends ContainerSettings {
  readonly command: readonly string[];
  readonly attempts: number | undefined;
}

export interface JobFilePlan {
  readonly application: Omit<GroupJob, 'groups'>;
  /** None if there is a master. */
  readonly groups: readonly UnsentGroup[];
  readonly master?: UnsentMaster | undefined;
}

/** A group that could not be understood is checked as this, so that its other mistakes show. */
const SINGLE = { kind: 'single' } as const;

class Planner {
  private linesBytes = 0;
  private members = 0;

  constructor(
    private readonly file: StatedFile,
    private readonly around: Surroundings,
  ) {}

  async master({ value: stated, where }: Placed<StatedMaster>): Promise<UnsentMaster> {
    const settings = await containerSettings(stated, this.around);
    const command = argumentsOf(stated.command?.value ?? '', false);
    this.around.problems.attempt(where, () => {
      checkResource(settings.resource);
      checkLaunchContext({ ...settings, command, localResources: settings.files.map(previewOf) });
    });
    return { ...settings, command, attempts: stated.attempts };
  }

  async group(name: string, { value: own, where }: Placed<StatedGroup>): Promise<UnsentGroup> {
    const { flags, problems } = this.around;
    const stated = overDefaults(this.file.defaults?.value ?? {}, own);
    const needs = [...new Set(own.needs?.map(({ value }) => value))];
    const tasks = (await this.tasksOf(own, needs)) ?? SINGLE;
    const isMany = hasManyTasks(own);
    const { value: command = '', where: commandAt = where } = own.command ?? {};
    const group: UnsentGroup = {
      ...(await containerSettings(stated, this.around)),
      name,
      needs,
      tasks,
      tasksKey: keyOf(tasks),
      command: problems.attempt(commandAt, () => argumentsOf(command, isMany)) ?? ['sh'],
      label: flags.label ?? stated.label,
      outputs: this.outputsOf(own),
      byTask: stated['by-task'] ?? false,
      retries: flags.retries ?? stated.retries,
      taskTimeoutMs: flags.taskTimeout ?? stated['task-timeout'],
      executors: isMany ? (flags.executors ?? stated.executors) : undefined,
      speculates: isMany ? (flags.speculate ?? stated.speculate) : undefined,
    };
    problems.attempt(where, () => this.check(group));
    return group;
  }

  private outputsOf(own: StatedGroup): string[] {
    const { outputs = [] } = overDefaults(this.file.defaults?.value ?? {}, own);
    return [
      ...new Set([...outputs.map(({ value }) => value), ...(this.around.flags.output ?? [])]),
    ];
  }

  private keepsFiles(name: string): boolean {
    const group = this.file.groups?.get(name);
    return group !== undefined && this.outputsOf(group.value).length > 0;
  }

  private async tasksOf(own: StatedGroup, needs: string[]): Promise<UnsentTasks | undefined> {
    const { replicas, instances, array } = own;
    const input = own['each-line'] ?? own['each-file'];
    if (replicas) return { kind: 'replicas', count: replicas, onePerNode: own['one-per-node'] };
    if (instances) return { kind: 'range', first: 1, last: instances, step: 1 };
    if (!input) return array;
    const { value: path, where } = input;
    const { folder, problems } = this.around;
    const each = own['each-line'] ? 'line' : 'file';
    const [group = ''] = path.split('/');
    if (this.keepsFiles(group)) return problems.attempt(where, () => keptInputs(each, path, needs));
    return problems.attemptLater(where, async (): Promise<UnsentTasks> => {
      if (each === 'file') return { kind: 'files', files: findInputFiles(withHome(path), folder) };
      const name = locate(folder, path);
      const lines = splitInputLines(await readTextFile(name, JOB_LIMITS.linesBytes), name);
      this.linesBytes += lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);
      checkLimit("The size in bytes of all groups' lines", this.linesBytes, JOB_LIMITS.linesBytes);
      return { kind: 'lines', lines };
    });
  }

  private check(group: UnsentGroup): void {
    const { tasks, needs } = group;
    const files = group.files.map(previewOf);
    const givers = needs.filter((need) => this.keepsFiles(need));
    const taken = files.find(({ name }) => givers.includes(name.split('/')[0] ?? ''));
    if (taken) {
      throw new HeddleError(
        'BAD_FILE',
        `${quote(taken.name)} is sent to ${group.name}, where the files of a group that it needs ` +
          'have that place. Rename that group, or send the file as PATH#NAME.',
      );
    }
    checkLimit('The number of files', files.length + givers.length, JOB_LIMITS.files);
    // Input files were checked as they were found.
    const isListed = tasks.kind === 'files' || tasks.kind === 'kept';
    checkCommandJob({ ...group, files, tasks: isListed ? { kind: 'files', files: [] } : tasks });
    if (tasks.kind !== 'single' && tasks.kind !== 'replicas') return;
    const before = this.members;
    this.members += tasks.kind === 'single' ? 1 : tasks.count;
    if (before > JOB_LIMITS.replicas) return;
    const what = 'The number of gang members and single commands up to here';
    checkLimit(what, this.members, JOB_LIMITS.replicas);
  }
}

function keptInputs(each: KeptInputs['each'], written: string, needs: string[]): KeptInputs {
  const [group = ''] = written.split('/');
  const path = posix.normalize(written);
  if (needs.includes(group) && path.startsWith(`${group}/`)) {
    return { kind: 'kept', group, each, path };
  }
  const remedy = needs.includes(group) ? `Give a path inside ${group}/` : `Add ${group} to needs`;
  throw new HeddleError(
    'BAD_FILE',
    `${quote(written)} names the files that the group ${group} keeps. ${remedy}, or write ` +
      `${quote(`./${written}`)} for files of your own.`,
  );
}

/** An input file may change between runs, so only its name counts. */
function keyOf(tasks: UnsentTasks): string {
  const hash = createHash('sha256').update(tasks.kind);
  if (tasks.kind === 'lines') for (const line of tasks.lines) hash.update(`${line}\n`);
  else if (tasks.kind === 'files') for (const { name } of tasks.files) hash.update(`${name}\0`);
  else if (tasks.kind === 'range') hash.update(`${tasks.first}-${tasks.last}:${tasks.step}`);
  else if (tasks.kind === 'kept') hash.update(`${tasks.each} ${tasks.path}`);
  else if (tasks.kind === 'replicas') hash.update(String(tasks.count));
  return hash.digest('hex').slice(0, 32);
}

function defaultName(path: string): string {
  const name = parse(path).name.replace(/\p{Cc}/gu, ' ');
  return name.slice(0, LIMITS.nameLength).toWellFormed();
}

/** Throws a BAD_FILE that lists every mistake. */
export async function planJobFile(
  path: string,
  yaml: YamlValue,
  flags: Overrides,
): Promise<JobFilePlan> {
  const problems = new Problems();
  const file = readJobYaml(yaml, problems);
  const flagFiles = await filesToSend(flags);
  const planner = new Planner(file, { folder: dirname(path), flags, flagFiles, problems });
  const master = file.master && (await planner.master(file.master));
  const groups: UnsentGroup[] = [];
  for (const [name, group] of file.groups ?? []) groups.push(await planner.group(name, group));
  problems.refuseIfAny();
  const application = {
    name: flags.name ?? file.name ?? defaultName(path),
    queue: flags.queue ?? file.queue,
    priority: flags.priority ?? file.priority,
    label: flags.label ?? file.label,
    lifetimeMs: flags.timeout ?? file.timeout,
    acls: {
      view: flags.viewAcl ?? file['view-acl'],
      modify: flags.modifyAcl ?? file['modify-acl'],
    },
  };
  return { application, groups, master };
}
