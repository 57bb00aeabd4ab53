/** Anything longer than this is no slip of the fingers, and would only be slow to compare. */
const LONGEST_COMPARED = 100;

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

/** How many letters differ, whatever the case and punctuation. */
export function distanceBetween(typed: string, name: string): number {
  const letters = (text: string): string =>
    text.slice(0, LONGEST_COMPARED).toLowerCase().replace(/[\W_]/g, '');
  return editDistance(letters(typed), letters(name));
}

/** The name that `typed` is most like. */
export function nearest(typed: string, names: readonly string[]): string | undefined {
  const distances = names.map((name) => distanceBetween(typed, name));
  return names[distances.indexOf(Math.min(...distances))];
}
