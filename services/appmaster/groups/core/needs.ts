/** The order that `needs` puts groups in. */

export interface Needy {
  readonly name: string;
  readonly needs: readonly string[];
}

/** Each cycle starts and ends with the same name. Needs that name no group are passed over. */
export function findCycles(groups: readonly Needy[]): string[][] {
  const unvisited = new Map(groups.map(({ name, needs }) => [name, needs]));
  const cycles: string[][] = [];
  const visit = (name: string, path: readonly string[]): void => {
    if (path.includes(name)) cycles.push([...path.slice(path.indexOf(name)), name]);
    const needs = unvisited.get(name) ?? [];
    unvisited.delete(name);
    for (const need of needs) visit(need, [...path, name]);
  };
  for (const { name } of groups) visit(name, []);
  return cycles;
}

export function describeCycle([first = '', ...rest]: readonly string[]): string {
  if (rest.length === 1) return `${first} needs itself.`;
  return `These needs go in a circle: ${first} needs ${rest.join(', which needs ')}.`;
}
