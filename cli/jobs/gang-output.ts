/** Follows a gang through its journal, which names the containers whose logs are its output. */
import type { ApplicationReport, HeddleClient } from '../../client';
import { HeddleError } from '../../lib/errors';
import {
  GANG_APPLICATION_TYPE,
  type GangEnd,
  readJob,
  SINGLE_APPLICATION_TYPE,
} from '../../services/appmaster/job';
import { say } from '../output';
import type { ContainerOutput } from './container-output';

/** A single command that keeps files runs as a gang of one, but is shown as a command. */
export function isSingle(report: ApplicationReport): boolean {
  return report.applicationType === SINGLE_APPLICATION_TYPE;
}

export function isGang(report: ApplicationReport): boolean {
  return report.applicationType === GANG_APPLICATION_TYPE || isSingle(report);
}

export interface GangChoice {
  readonly follow: boolean;
  /** Without one, no member's output is printed. */
  readonly output: ContainerOutput | undefined;
  /** Only this member's output, unchanged. Default: everyone's, in whole lines. */
  readonly rank?: number | undefined;
  /** Hears of each new file that a member did not keep. */
  readonly onLeftFile?: (name: string) => void;
}

export interface GangStory {
  /** How many times it started. */
  readonly starts: number;
  /** How its last gang ended, if that was final. */
  readonly end: GangEnd | undefined;
  /** Whether that gang's programs had started. */
  readonly lastStarted: boolean;
}

export async function printGang(
  client: HeddleClient,
  report: ApplicationReport,
  { follow, output, rank = isSingle(report) ? 0 : undefined, onLeftFile }: GangChoice,
): Promise<GangStory> {
  const { id } = report;
  let starts = 0;
  let lastStarted = false;
  for await (const entry of readJob(client, id, { follow })) {
    if (entry.kind === 'gang-start') {
      starts++;
      lastStarted = true;
      const members = entry.members.map(({ containerId, nodeId }) => ({ id: containerId, nodeId }));
      if (rank === undefined) await output?.printGroup(members);
      else if (members[rank]) await output?.print(members[rank]);
      else {
        const message = `${id} has no rank ${rank}: its ranks are 0 to ${members.length - 1}.`;
        throw new HeddleError('NOT_FOUND', message);
      }
    } else if (entry.kind === 'gang-files') {
      if (entry.leftFile !== undefined) onLeftFile?.(entry.leftFile);
    } else if (entry.kind === 'gang-end') {
      if (entry.isFinal) return { starts, end: entry, lastStarted };
      lastStarted = false;
      const cost = entry.outcome === 'lost' ? ', which uses no retry' : '';
      say(
        `${entry.diagnostics} ${isSingle(report) ? 'It' : 'The whole gang'} starts again${cost}.`,
      );
    }
  }
  return { starts, end: undefined, lastStarted };
}
