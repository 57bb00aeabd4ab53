import { ExitStatus } from '../../../../lib/exit-status';
import type { CompletedContainer } from '../../../../lib/protocol/containers';
import type { Member } from './members';

const LAST_SIGNAL = 64;

/** What ended a round early. */
export interface Setback {
  /** Of the member at fault, if one is. */
  readonly rank?: number;
  readonly exitStatus: number;
  readonly diagnostics: string;
}

/** `what` completes "Rank 2 …", and `detail` is whole sentences. */
export function setbackOf(
  { rank, worldSize, container }: Member,
  exitStatus: number,
  what: string,
  detail: string,
): Setback {
  const who = worldSize === 1 ? 'The command' : `Rank ${rank}`;
  const diagnostics = `${who}, on ${container.nodeId}, ${what}. ${detail}`.trim();
  return { rank, exitStatus, diagnostics };
}

export function describeExit(
  member: Member,
  { exitStatus, diagnostics }: CompletedContainer,
  hadStarted: boolean,
): Setback {
  const describe = (what: string, detail = diagnostics): Setback =>
    setbackOf(member, exitStatus, what, detail);
  if (exitStatus === ExitStatus.INVALID) return describe('could not start');
  if (exitStatus === ExitStatus.PREEMPTED) return describe(`was preempted (status ${exitStatus})`);
  if (exitStatus < 0) return describe(`was stopped with status ${exitStatus}`);
  const signal =
    exitStatus > 128 && exitStatus <= 128 + LAST_SIGNAL ? ` (signal ${exitStatus - 128})` : '';
  if (hadStarted) return describe(`exited with status ${exitStatus}${signal}`, '');
  return describe(
    `ended with status ${exitStatus} before its program started`,
    `The logs of ${member.container.id} may say why.`,
  );
}
