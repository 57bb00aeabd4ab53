/** `heddle submit job.mjs`, from a parsed command line to its exit status. */
import { stat } from 'node:fs/promises';
import { bundleModule } from '../../client/files/bundle';
import { HeddleError } from '../../lib/errors';
import { describeSystemError } from '../../lib/text-file';
import { formatSize } from '../../lib/units';
import {
  checkDatasetJob,
  type DatasetJob,
  DEFAULT_DRIVER_MEMORY_MB,
  LEAST_MEMORY_MB,
  submitDatasetJob,
} from '../../services/appmaster/dataset/host/submit';
import { nameOfProgram } from '../../services/appmaster/job/submit';
import { UsageError } from '../failure';
import { filesToSend, previewOf, sendFiles } from './files';
import { aclsOf, resourceOf } from './flags';
import { launch, type Launchable } from './launch';
import type { SubmitLine } from './submit';

const KEEPS_NO_FILES = 'It keeps no files: print its results, or use saveAsTextFile.';
const REFUSED: Readonly<Record<string, string>> = {
  '--output': KEEPS_NO_FILES,
  '--output-dir': KEEPS_NO_FILES,
  '--force': KEEPS_NO_FILES,
  '--by-task': KEEPS_NO_FILES,
  '--check': 'It is for job files.',
  '--grace': 'Its tasks are functions, which get no signal.',
  '--rerun-failed': 'Submit it again, and it runs from its start.',
};

function checkFlags({ flags, typedFlags }: SubmitLine): void {
  for (const flag of typedFlags) {
    if (REFUSED[flag])
      throw new UsageError(`${flag} is not for a dataset program. ${REFUSED[flag]}`);
  }
  if (flags.cwd !== undefined && (flags.file ?? flags.archive)) {
    throw new UsageError(
      'Under --cwd a program finds its files in that folder, so it would not see shipped ones. ' +
        `Leave out either --cwd or ${flags.file ? '--file' : '--archive'}.`,
    );
  }
  const sizes = { '--memory': flags.memory, '--driver-memory': flags.driverMemory };
  for (const [flag, megabytes = Infinity] of Object.entries(sizes)) {
    if (megabytes >= LEAST_MEMORY_MB) continue;
    throw new UsageError(
      `A dataset program needs a ${flag} of at least ${formatSize(LEAST_MEMORY_MB)}.`,
    );
  }
}

function jobOf({ file, args, flags }: SubmitLine): DatasetJob {
  return {
    name: flags.name ?? nameOfProgram(file),
    queue: flags.queue,
    priority: flags.priority,
    label: flags.label,
    lifetimeMs: flags.timeout,
    acls: aclsOf(flags),
    args,
    submitFolder: process.cwd(),
    workingDirectory: flags.cwd,
    environment: Object.fromEntries(flags.env ?? []),
    resource: resourceOf(flags),
    driverMemoryMb: flags.driverMemory ?? DEFAULT_DRIVER_MEMORY_MB,
    executors: flags.executors,
    retries: flags.retries,
    taskTimeoutMs: flags.taskTimeout,
    speculates: flags.speculate,
  };
}

async function prepare(line: SubmitLine): Promise<Launchable> {
  checkFlags(line);
  const stats = await stat(line.file).catch((error: unknown) => {
    throw new HeddleError('BAD_FILE', `Cannot read ${line.file}: ${describeSystemError(error)}.`);
  });
  if (!stats.isFile()) throw new HeddleError('BAD_FILE', `${line.file} is not a regular file.`);
  const job = jobOf(line);
  const files = await filesToSend(line.flags);
  try {
    checkDatasetJob({ ...job, files: files.map(previewOf) });
  } catch (error) {
    throw error instanceof HeddleError ? new UsageError(error.message) : error;
  }
  const module = await bundleModule(line.file);
  return {
    verb: 'submit',
    killGraceMs: 0,
    async submit(client, signal) {
      const sent = await sendFiles(client, files, signal);
      return submitDatasetJob(client, { ...job, files: sent }, module, { signal });
    },
  };
}

export function submitProgram(line: SubmitLine): Promise<number> {
  return launch(() => prepare(line), line.flags, line.clientFile);
}
