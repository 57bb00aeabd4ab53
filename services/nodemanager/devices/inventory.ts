/** Settles which devices the nodes of one machine offer. No two nodes get the same one. */
import type { Counts } from '../../../lib/config/values';
import type { Devices } from '../../../lib/devices';
import { checkLimit, LIMITS } from '../../../lib/limits';
import { findGpus, type GpuSearch } from './nvidia';

/** Nodes with a count take that many, in order, and the others share the rest evenly. */
function deal(ids: readonly string[], counts: readonly (number | undefined)[]): string[][] {
  const left = [...ids];
  const hands = counts.map((count) => (count === undefined ? undefined : left.splice(0, count)));
  let sharers = hands.filter((hand) => !hand).length;
  return hands.map((hand) => hand ?? left.splice(0, Math.ceil(left.length / sharers--)));
}

function totalOf(counts: readonly (number | undefined)[]): number {
  return counts.reduce((sum: number, count) => sum + (count ?? 0), 0);
}

async function gpusOf(
  counts: readonly (number | undefined)[],
  search: GpuSearch,
): Promise<readonly string[] | undefined> {
  if (counts.every((count) => count === 0)) return [];
  const found = await findGpus(search);
  const total = totalOf(counts);
  if (found || total === 0) return found;
  checkLimit('The number of GPUs', total, LIMITS.devices);
  return Array.from({ length: total }, (_, index) => String(index));
}

/**
 * `nodes` holds each node's `resources`. GPUs that are not declared are looked for, and if none
 * are found but some are counted, they are numbered from 0.
 */
export async function shareDevices(
  declared: Devices | undefined,
  nodes: readonly (Counts | undefined)[],
  search: GpuSearch,
): Promise<Devices[]> {
  const countsOf = (name: string): (number | undefined)[] =>
    nodes.map((counts) => (counts && Object.hasOwn(counts, name) ? counts[name] : undefined));
  const gpu = declared?.gpu ?? (await gpusOf(countsOf('gpu'), search));
  const dealt = Object.entries({ ...declared, ...(gpu && { gpu }) }).map(([name, ids]) => {
    const total = totalOf(countsOf(name));
    if (total > ids.length) {
      search.warn(`${total} ${name} are configured, but this machine has ${ids.length} to offer.`);
    }
    return { name, hands: deal(ids, countsOf(name)) };
  });
  return nodes.map((_, index) =>
    Object.fromEntries(dealt.map(({ name, hands }) => [name, hands[index] ?? []])),
  );
}
