/** States in colours. */
import type { Usage } from '../../lib/protocol/containers';
import { formatSize } from '../../lib/units';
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

export function formatUsage({ memoryMb, cpuCores }: Usage): string {
  return `${formatSize(memoryMb)}, ${cpuCores.toFixed(1)} cores`;
}
