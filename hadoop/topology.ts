/** Tables of which rack each host is in. */
import { hasReason, quote } from '../lib/errors';
import { normaliseRack } from '../lib/protocol/nodes';
import { HOST_NAME, rowsOf } from './rows';
import { refuse, type TextFile, Warnings } from './warnings';

export interface TopologyTable {
  /** By host name, in lower case, or IP address. */
  readonly racks: ReadonlyMap<string, string>;
  readonly warnings: readonly string[];
}

function rackOf(text: string, where: string): string {
  try {
    return normaliseRack(text);
  } catch (error) {
    if (hasReason(error, 'INVALID_REQUEST')) refuse(where, error.message);
    throw error;
  }
}

/** A line is a host's names, then its rack: "node1 /rack1", or "10.0.0.1 node1 /rack1". */
export function readTopologyTable(file: TextFile): TopologyTable {
  const warnings = new Warnings(file.name);
  const racks = new Map<string, string>();
  for (const { words, where } of rowsOf(file)) {
    const hosts = words.slice(0, -1).map((host) => host.toLowerCase());
    const last = words.at(-1) ?? '';
    const isRack = last.startsWith('/') || hosts.length === 1;
    if (hosts.length === 0 || !isRack || !hosts.every((host) => HOST_NAME.test(host))) {
      refuse(where, `${quote(words.join(' '))} is not a host and its rack, like "node1 /rack1".`);
    }
    const rack = rackOf(last, where);
    if (rack !== last) warnings.group(where, 'These racks are read with a "/" in front', last);
    for (const host of hosts) {
      const earlier = racks.get(host) ?? rack;
      if (earlier !== rack) warnings.add(where, `${host} was in ${earlier} above. ${rack} wins.`);
      racks.set(host, rack);
    }
  }
  return { racks, warnings: warnings.list() };
}
