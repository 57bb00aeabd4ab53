/** What travels with a dataset program to its driver and executors, and where it lands. */
import { mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { LocalResource } from '../../../../client';
import { formatAddress } from '../../../../lib/address';
import { HeddleError } from '../../../../lib/errors';
import type { Resource } from '../../../../lib/resources';
import { describeSystemError } from '../../../../lib/text-file';
import { readWorkFile, requireVariable } from '../../container';
import type { ExecutorRange } from '../../job/executor-range';
import { PLAN_FILE, SHIPPED_FOLDER } from '../../job/plan';
import type { Places } from '../seam';

/** The user's program, with all that it imports. */
export const MODULE_FILE = 'program.mjs';
/** The engine, and what calls the user's code: as the program's process, or as a task's thread. */
export const RUNNER_FILE = 'dataset-runner.cjs';

export interface DatasetPlan {
  /** The ApplicationMaster, the runner and the module. */
  readonly code: readonly LocalResource[];
  /** Where the module's source map places Heddle's own files. */
  readonly libraryFolder: string;
  readonly args: readonly string[];
  readonly environment: Readonly<Record<string, string>>;
  readonly files: readonly LocalResource[];
  readonly submitFolder: string;
  /** Takes the place of both the shipped files' folder and the submitter's. */
  readonly workingDirectory?: string | undefined;
  readonly resource: Resource;
  readonly driverMemoryMb: number;
  readonly executors: ExecutorRange;
  /** Fixed at submission, so that every attempt cuts the work alike. */
  readonly parallelism: number;
  readonly retries: number;
  /** Whether even tasks that may have effects are raced against a copy. */
  readonly speculatesAll: boolean;
  /** 0 means never. */
  readonly taskTimeoutMs: number;
}

export function readDatasetPlan(): DatasetPlan {
  return JSON.parse(readWorkFile(PLAN_FILE).toString()) as DatasetPlan;
}

export function workFile(name: string): string {
  return join(requireVariable('HEDDLE_WORK_DIR'), name);
}

/** What both the driver and the executors are sent, but for the plan. */
export function resourcesOf({ code, files }: DatasetPlan): LocalResource[] {
  return [...code, ...files.map((file) => ({ ...file, name: `${SHIPPED_FOLDER}/${file.name}` }))];
}

/** Users' code runs in `shippedFolder`. */
export function placesOf({ files, submitFolder, workingDirectory }: DatasetPlan): Places {
  if (workingDirectory === undefined) mkdirSync(workFile(SHIPPED_FOLDER), { recursive: true });
  const [host, port] = [requireVariable('NM_HOST'), Number(requireVariable('NM_PORT'))];
  return {
    nodeId: formatAddress({ host, port }),
    shippedFolder: workingDirectory ?? workFile(SHIPPED_FOLDER),
    shippedNames: [...new Set(files.map(({ name }) => name.replace(/\/.*/s, '')))],
    submitFolder: workingDirectory ?? submitFolder,
  };
}

/** Throws CANNOT_START if this node lacks the folder. */
export function enterFolder({ shippedFolder, nodeId }: Places): void {
  try {
    process.chdir(shippedFolder);
  } catch (error) {
    throw new HeddleError(
      'CANNOT_START',
      `${nodeId} cannot enter ${shippedFolder}: ${describeSystemError(error)}. ` +
        '--cwd must name a folder that every node sees.',
    );
  }
}

/** The beginnings of the paths that stack traces give for Heddle's own code. */
export function ownPathsOf({ libraryFolder }: DatasetPlan): string[] {
  return [`${libraryFolder}/`, realpathSync(workFile(RUNNER_FILE))];
}
