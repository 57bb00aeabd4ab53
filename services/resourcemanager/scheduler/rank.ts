/** A place in the serving order: lower goes first, item by item. */
export type Rank = readonly number[];

export function compareRanks(a: Rank, b: Rank): number {
  const length = Math.min(a.length, b.length);
  for (let index = 0; index < length; index++) {
    const left = a[index] ?? 0;
    const right = b[index] ?? 0;
    if (left !== right) return left < right ? -1 : 1;
  }
  return a.length - b.length;
}

/** It goes before any real rank, and has room for those of the built-in policies. */
export function unranked(): number[] {
  return [-Infinity, 0, 0, 0, 0];
}

/** In place, so that a long-lived rank stays beside its account in memory. */
export function copyRank(target: number[], rank: Rank): void {
  if (target.length !== rank.length) target.length = rank.length;
  for (let index = 0; index < rank.length; index++) target[index] = rank[index] ?? 0;
}

export function byRank(a: { readonly rank: Rank }, b: { readonly rank: Rank }): number {
  return compareRanks(a.rank, b.rank);
}
