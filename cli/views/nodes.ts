/** Nodes as `nodes` shows them. */
import type { NodeReport } from '../../lib/protocol/nodes';
import { amountOf } from '../../lib/resources';
import { formatSize } from '../../lib/units';
import { formatTable } from '../table';
import { formatUsage, stateCell } from './states';

export function nodeJson(node: NodeReport): object {
  const { id, rack, label, state, version, healthReport, capacity, used, numContainers } = node;
  const usage = { memoryMb: node.usage.memoryMb, cpuCores: Number(node.usage.cpuCores.toFixed(2)) };
  const { enforcement } = node;
  return {
    id,
    rack,
    label,
    state,
    version,
    healthReport,
    capacity,
    used,
    numContainers,
    usage,
    enforcement,
  };
}

/** Each resource reads "granted / capacity". USING is what its containers really use. */
export function formatNodes(nodes: readonly NodeReport[]): string {
  const names = new Set(nodes.flatMap((node) => Object.keys(node.capacity)));
  names.delete('memoryMb');
  const counted = [...names].map((name) => name.toUpperCase());
  return formatTable(
    [
      'NODE',
      'RACK',
      'LABEL',
      'STATE',
      'CONTAINERS',
      'MEMORY',
      ...counted,
      'USING',
      'LIMITS',
      'VERSION',
      'HEALTH',
    ],
    nodes.map(({ used, capacity, ...node }) => [
      node.id,
      node.rack,
      node.label,
      stateCell(node.state),
      String(node.numContainers),
      `${formatSize(used.memoryMb)} / ${formatSize(capacity.memoryMb)}`,
      ...[...names].map((name) => `${amountOf(used, name)} / ${amountOf(capacity, name)}`),
      node.numContainers > 0 ? formatUsage(node.usage) : '',
      node.enforcement,
      node.version,
      node.healthReport,
    ]),
  );
}
