/** Anything longer than this is no slip of the fingers, and would only be slow to compare. */
const LONGEST_COMPARED = 64;

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let done = 0; done < from.length; done++) {
    const next = [done + 1];
    for (let at = 0; at < to.length; at++) {
      const replace = (row[at] ?? 0) + (from[done] === to[at] ? 0 : 1);
      next.push(Math.min(replace, (row[at + 1] ?? 0) + 1, (next[at] ?? 0) + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}

/** The name that `typed` is most like, whatever its case and punctuation. */
export function nearest(typed: string, names: readonly string[]): string | undefined {
  const letters = (name: string): string =>
    name.slice(0, LONGEST_COMPARED).toLowerCase().replace(/[\W_]/g, '');
  const distances = names.map((name) => editDistance(letters(typed), letters(name)));
  return names[distances.indexOf(Math.min(...distances))];
}
