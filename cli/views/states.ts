/** States and exit statuses in words and colours. */
import { constants } from 'node:os';
import { ExitStatus } from '../../lib/exit-status';
import type { Colour } from '../output';
import type { Cell } from '../table';

const STATE_COLOURS: Readonly<Record<string, Colour>> = {
  RUNNING: 'green',
  SUCCEEDED: 'green',
  ACCEPTED: 'yellow',
  KILLED: 'yellow',
  DECOMMISSIONING: 'yellow',
  FAILED: 'red',
  LOST: 'red',
  UNHEALTHY: 'red',
};

export function stateCell(state: string): Cell {
  return { text: state, colour: STATE_COLOURS[state] };
}

/** The number, with its name where it has one: `137 (SIGKILL)`, `-100 (ABORTED)`. */
export function formatExitStatus(status: number | undefined): string {
  if (status === undefined) return '';
  const names: object = status < 0 ? ExitStatus : constants.signals;
  const code = status < 0 ? status : status - 128;
  const name = Object.entries(names).find(([, value]) => value === code)?.[0];
  return name ? `${status} (${name})` : String(status);
}
