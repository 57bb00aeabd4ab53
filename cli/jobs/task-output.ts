/** Copies a finished task's stdout and stderr to this process's own. */
import type { ApplicationReport, HeddleClient } from '../../client';
import {
  JOB_APPLICATION_TYPE,
  readTaskOutput,
  type TaskResult,
} from '../../services/appmaster/job';
import { write } from '../output';
import type { OutputForm } from './container-output';

const NEWLINE = 0x0a;

/** Whether the built-in ApplicationMaster runs it, so that its journal holds task results. */
export function isJob(report: ApplicationReport): boolean {
  return report.applicationType === JOB_APPLICATION_TYPE;
}

export async function printTaskOutput(
  client: HeddleClient,
  applicationId: string,
  result: TaskResult,
  form: OutputForm,
): Promise<void> {
  for (const name of ['stdout', 'stderr'] as const) {
    let lineIsOpen = false;
    for await (const bytes of readTaskOutput(client, applicationId, result[name])) {
      await write(process[name], bytes);
      lineIsOpen = bytes.at(-1) !== NEWLINE;
    }
    if (lineIsOpen && form === 'whole lines') await write(process[name], '\n');
  }
}
