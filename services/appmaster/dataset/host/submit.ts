/** A dataset program as its submitter sees it. */
import { dirname } from 'node:path';
import {
  type CallOptions,
  type HeddleClient,
  type LocalResource,
  nodeCommand,
  type NodeReport,
  type Resource,
} from '../../../../client';
import { checkLimit, checkWhole, LIMITS } from '../../../../lib/limits';
import { distPath } from '../../../../lib/package';
import { checkLaunchContext } from '../../../../lib/protocol/launch-context';
import { amountOf, checkResource, formatResource } from '../../../../lib/resources';
import { executorSize } from '../../allocator/executor-size';
import { type CommandJob, JOB_LIMITS } from '../../job/command-job';
import { checkExecutorRange, DEFAULT_EXECUTORS } from '../../job/executor-range';
import { PLAN_FILE, PROGRAM_FILE } from '../../job/plan';
import { DATASET_APPLICATION_TYPE, DRIVER_BASE_MB } from '../../job/submit';
import { type DatasetPlan, MODULE_FILE, resourcesOf, RUNNER_FILE } from './plan';

export const DEFAULT_DRIVER_MEMORY_MB = 256;
/** Below this, Node.js itself leaves no room. */
export const LEAST_MEMORY_MB = 64;
/** A container also holds the plan, the ApplicationMaster, the runner and the module. */
const MOST_FILES = LIMITS.localResources - 4;

export interface DatasetJob extends Pick<
  CommandJob,
  | 'queue'
  | 'priority'
  | 'label'
  | 'lifetimeMs'
  | 'acls'
  | 'resource'
  | 'environment'
  | 'files'
  | 'workingDirectory'
  | 'executors'
  | 'retries'
  | 'taskTimeoutMs'
  | 'speculates'
> {
  readonly name: string;
  readonly args: readonly string[];
  /** Where relative paths start, unless they name a shipped file. */
  readonly submitFolder: string;
  /** For the program's own process. */
  readonly driverMemoryMb: number;
}

/** Refuses a job that could not run as written. It needs no cluster. */
export function checkDatasetJob(job: DatasetJob): void {
  checkLimit('The number of files', job.files?.length ?? 0, MOST_FILES);
  checkLaunchContext({
    command: [MODULE_FILE],
    environment: job.environment ?? {},
    localResources: job.files ?? [],
    workingDirectory: job.workingDirectory,
    timeoutMs: job.taskTimeoutMs,
  });
  checkResource(job.resource);
  checkWhole('The number of retries', job.retries ?? 0, JOB_LIMITS.retries);
  checkExecutorRange(job.executors ?? DEFAULT_EXECUTORS);
}

/** How many of these executors the nodes could hold at once. */
export function roomFor(size: Resource, nodes: readonly Pick<NodeReport, 'capacity'>[]): number {
  const needs = Object.entries(size).filter(([, amount]) => amount > 0);
  const roomOn = (capacity: Resource): number =>
    Math.min(...needs.map(([name, amount]) => Math.floor(amountOf(capacity, name) / amount)));
  return nodes.reduce((sum, { capacity }) => sum + roomOn(capacity), 0);
}

function planOf(job: DatasetJob, code: LocalResource[], nodes: readonly NodeReport[]): DatasetPlan {
  const { label, executors = DEFAULT_EXECUTORS } = job;
  const usable = nodes.filter(
    (node) => node.state === 'RUNNING' && node.label === (label ?? node.label),
  );
  // With no node to go by, a second task at least lets a second executor help.
  const room = roomFor(executorSize(job.resource), usable) || 2;
  return {
    code,
    libraryFolder: dirname(distPath('dataset.js')),
    args: job.args,
    environment: job.environment ?? {},
    files: job.files ?? [],
    submitFolder: job.submitFolder,
    workingDirectory: job.workingDirectory,
    resource: job.resource,
    driverMemoryMb: job.driverMemoryMb,
    executors,
    parallelism: Math.min(room, executors.max),
    retries: job.retries ?? 0,
    speculatesAll: job.speculates ?? false,
    taskTimeoutMs: job.taskTimeoutMs ?? 0,
  };
}

/** `module` is the program, bundled with its imports. Returns the application's id. */
export async function submitDatasetJob(
  client: HeddleClient,
  job: DatasetJob,
  module: Uint8Array,
  { signal }: CallOptions = {},
): Promise<string> {
  checkDatasetJob(job);
  const upload = async (name: string, content: Uint8Array | string): Promise<LocalResource> => ({
    name,
    url: await client.files.uploadBytes(content, { signal }),
  });
  const [nodes, ...code] = await Promise.all([
    client.listNodes({ signal }),
    client.files.upload(distPath('appmaster.js'), { name: PROGRAM_FILE, signal }),
    client.files.upload(distPath('dataset-runner.js'), { name: RUNNER_FILE, signal }),
    upload(MODULE_FILE, module),
  ]);
  const plan = planOf(job, code, nodes);
  const planFile = await upload(PLAN_FILE, JSON.stringify(plan));
  const { name, queue, priority, label, lifetimeMs, acls, resource } = job;
  const purpose = `A task of ${formatResource(resource)} needs a somewhat larger executor.`;
  // No signal: a submission cut short might be stored with its id unknown.
  return client.submit({
    ...{ name, queue, priority, label, lifetimeMs, acls },
    applicationType: DATASET_APPLICATION_TYPE,
    resource: { memoryMb: DRIVER_BASE_MB + job.driverMemoryMb, vcores: 0 },
    plannedRequests: [{ resource: executorSize(resource), purpose }],
    amContainerSpec: {
      command: nodeCommand(PROGRAM_FILE, 'driver', planFile.url),
      localResources: [...resourcesOf(plan), planFile],
    },
  });
}
