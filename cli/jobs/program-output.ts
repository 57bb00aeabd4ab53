/** Copies what a dataset program prints, which is in its journal, to this process's own streams. */
import type { ApplicationReport, HeddleClient } from '../../client';
import { ExitStatus } from '../../lib/exit-status';
import {
  DATASET_APPLICATION_TYPE,
  type JournalEntry,
  readTaskOutput,
} from '../../services/appmaster/job';
import { say, write } from '../output';

export function isDatasetProgram(report: ApplicationReport): boolean {
  return report.applicationType === DATASET_APPLICATION_TYPE;
}

/** Enough for an uncaught error with its stack. */
const STDERR_KEPT_BYTES = 64 * 1024;

/** Returns the end of the stderr that it printed. Without `output`, it only waits for the entries to end. */
export async function printProgramOutput(
  client: HeddleClient,
  id: string,
  entries: AsyncIterable<JournalEntry>,
  output: boolean,
): Promise<string> {
  let stderr = Buffer.alloc(0);
  for await (const entry of entries) {
    if (output && entry.kind === 'notice') say(entry.message);
    if (!output || entry.kind !== 'output') continue;
    for await (const bytes of readTaskOutput(client, id, entry.data)) {
      await write(process[entry.stream], bytes);
      if (entry.stream === 'stderr') {
        stderr = Buffer.concat([stderr, bytes]).subarray(-STDERR_KEPT_BYTES);
      }
    }
  }
  return stderr.toString();
}

/** An uncaught error's diagnostics are its first line and its place, as in `… (job.ts:4)`. */
export function withoutRepeat(report: ApplicationReport, stderr: string): ApplicationReport {
  const firstLine = report.diagnostics.trim().replace(/ \([^(]+:\d+\)$/, '');
  return stderr.split('\n').includes(firstLine) ? { ...report, diagnostics: '' } : report;
}

/** The node that stops a container for its memory knows nothing of flags. */
export function adviceOnProgram({ state, attempts }: ApplicationReport): string | undefined {
  if (state !== 'FAILED' || attempts.at(-1)?.exitStatus !== ExitStatus.KILLED_EXCEEDED_PMEM) return;
  return 'The program runs in that container: give it more with --driver-memory.';
}
