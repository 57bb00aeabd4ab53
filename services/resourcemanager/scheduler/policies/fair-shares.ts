/** YARN's weighted fair shares. Demand does not cap a share. */
import type { Share } from '../accounts';

export interface Member {
  readonly weight: number;
  readonly minimum: number;
  readonly maximum: number;
}

const BISECTIONS = 25;

/** Shares of one resource. Rounding and minimums can make them add up to more than `total`. */
export function computeShares(total: number, members: readonly Member[]): number[] {
  const isFixed = ({ weight, maximum }: Member): boolean => maximum <= 0 || weight <= 0;
  const shareAt = ({ weight, minimum, maximum }: Member, ratio: number): number =>
    Math.floor(Math.min(Math.max(weight * ratio, minimum), maximum));
  const flexible = members.filter((member) => !isFixed(member));
  const sumAt = (list: readonly Member[], ratio: number): number =>
    list.reduce((sum, member) => sum + shareAt(member, ratio), 0);
  const room = total - sumAt(members.filter(isFixed), 0);
  const target = Math.max(0, Math.min(room, sumAt(flexible, Infinity)));

  let [low, high] = [0, 1];
  while (sumAt(flexible, high) < target) high *= 2;
  for (let step = 0; step < BISECTIONS; step++) {
    const middle = (low + high) / 2;
    const reached = sumAt(flexible, middle);
    if (reached < target) low = middle;
    else high = middle;
    if (reached === target) break;
  }
  return members.map((member) => shareAt(member, high));
}

function isActive(share: Share): boolean {
  return share.seats.size > 0 || share.children.some(isActive);
}

/** Sets the fair shares below `parent`. A queue with no applications gets none, unless `steady`. */
export function divideFairShare(parent: Share, steady = false): void {
  const { children } = parent;
  const active = children.map((child) => steady || isActive(child));
  const columns = parent.fairShare.map((total, index) =>
    computeShares(
      total,
      children.map((child, position) => ({
        weight: child.queue.settings.weight,
        minimum: child.guaranteed[index] ?? 0,
        maximum: active[position] ? (child.maximum[index] ?? 0) : 0,
      })),
    ),
  );
  children.forEach((child, position) => {
    child.fairShare = columns.map((column) => column[position] ?? 0);
    if (!child.queue.isLeaf) divideFairShare(child, steady);
  });
}
