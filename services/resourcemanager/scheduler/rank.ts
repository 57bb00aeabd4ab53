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

export function byRank(a: { readonly rank: Rank }, b: { readonly rank: Rank }): number {
  return compareRanks(a.rank, b.rank);
}
