/** Why an application waits, as `why` and an attached command say it. */
import { type ApplicationReport, hasEnded } from '../../lib/protocol/applications';
import type { Blocker } from '../../lib/protocol/queues';
import { oneLine, paint } from '../output';

export function blockerJson({ kind, message, remedy }: Blocker): object {
  return { kind, message, remedy };
}

/** Each blocker is a paragraph: its kind and numbers, and below them its remedy. */
export function formatBlockers(
  heading: string,
  blockers: readonly Blocker[],
  stream: NodeJS.WriteStream,
): string {
  const paragraphs = blockers.map(
    ({ kind, message, remedy }) =>
      `${paint('yellow', `${oneLine(kind)}:`, stream)} ${oneLine(message)}\n  ${oneLine(remedy)}`,
  );
  return [heading, ...paragraphs].join('\n\n');
}

/** Where the application stands, in a sentence. */
export function headingOf(report: ApplicationReport, blockers: readonly Blocker[]): string {
  const { id, state, kind, attempts } = report;
  if (hasEnded(state)) {
    return `${id} is not waiting: it has ended as ${report.finalStatus}. See \`heddle status ${id}\`.`;
  }
  if (blockers.length > 0) {
    if (state === 'RUNNING') return `${id} is running, and waits for more containers.`;
    return attempts.length > 1 ? `${id} waits to start again.` : `${id} has not started yet.`;
  }
  if (state === 'RUNNING') return `${id} is not waiting: it runs, and has all that it asked for.`;
  return kind === 'UNMANAGED'
    ? `${id} is not waiting for the cluster, but for its submitter's ApplicationMaster to register.`
    : `${id} is not waiting: it is starting.`;
}
