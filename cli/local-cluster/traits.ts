/** The flags that give some of a local cluster's nodes a label or other resources. */
import { InvalidArgumentError } from 'commander';
import type { Counts } from '../../lib/config/values';
import { UsageError } from '../failure';
import { repeated } from '../options';
import type { NodeTraits } from './cluster';

export interface ForNodes<Value> {
  /** The first and last, counted from 1. Without it, every node. */
  readonly range?: readonly [number, number];
  readonly value: Value;
}

/** Reads `VALUE`, `3:VALUE` or `2-3:VALUE`, for an option that may be repeated. */
export function forNodes<Value>(
  parse: (text: string) => Value,
): (text: string, earlier: readonly ForNodes<Value>[] | undefined) => ForNodes<Value>[] {
  return repeated((text): ForNodes<Value> => {
    const [, first, last = first, rest] = /^\s*(\d+)(?:-(\d+))?:(.*)$/s.exec(text) ?? [];
    const value = parse((rest ?? text).trim());
    if (first === undefined) return { value };
    if (Number(first) < 1 || Number(last) < Number(first)) {
      throw new InvalidArgumentError('Nodes count from 1, as in 3: or 2-3:.');
    }
    return { range: [Number(first), Number(last)], value };
  });
}

/** Where two flags speak of one node, the later one wins. */
export function traitsOf(
  nodes: number,
  labels: readonly ForNodes<string>[] = [],
  resources: readonly ForNodes<Counts>[] = [],
): NodeTraits[] {
  const highest = Math.max(...[...labels, ...resources].map(({ range }) => range?.[1] ?? 0));
  if (highest > nodes) throw new UsageError(`There is no node ${highest}. Raise --nodes.`);
  return Array.from({ length: nodes }, (_, index) => {
    const applies = ({ range }: ForNodes<unknown>): boolean =>
      !range || (range[0] <= index + 1 && index + 1 <= range[1]);
    return {
      label: labels.findLast(applies)?.value,
      resources: Object.fromEntries(
        resources.filter(applies).flatMap(({ value }) => Object.entries(value)),
      ),
    };
  });
}
