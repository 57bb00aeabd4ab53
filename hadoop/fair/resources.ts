/** The Fair scheduler's four ways of writing resources. */
import type { Amounts } from '../../lib/queues/config';
import { percent } from '../../lib/queues/defaults';
import { absolute, parseAmount, parseNamedAmounts } from '../amounts';
import { refuseValue, type Value } from '../xml/values';

const FORMS = '"5120 mb, 2 vcores", "50% memory, 50% cpu", "50%" or "memory-mb=5120, vcores=2"';
const LONGEST = 4096;

/** Two figures, one in each unit, in either order. Like YARN, it overlooks stray letters. */
function pair(text: string, units: readonly [string, string]): [string, string] | undefined {
  const [first, second] = units.map((unit) =>
    new RegExp(`(\\d+(?:\\.\\d*)?)\\s*${unit}`).exec(text),
  );
  if (!first?.[1] || !second?.[1]) return undefined;
  const rest = text.replace(first[0], '').replace(second[0], '');
  return /[\d.%-]/.test(rest) ? undefined : [first[1], second[1]];
}

function percentages(text: string): Amounts | undefined {
  const single = parseAmount('*', text);
  if (single) return percent(single.value);
  const figures = pair(text, ['%\\s*memory', '%\\s*cpu']);
  const [memoryMb, vcores] = (figures ?? []).map((figure) => parseAmount('*', `${figure}%`));
  return memoryMb && vcores && { memoryMb, vcores };
}

function parse(text: string): Amounts | undefined {
  if (text.includes('=')) return parseNamedAmounts(text, ['absolute', 'percent']);
  if (text.includes('%')) return percentages(text.toLowerCase());
  const figures = pair(text.toLowerCase(), ['mb', 'vcores?']);
  return (
    figures && { memoryMb: absolute(Number(figures[0])), vcores: absolute(Number(figures[1])) }
  );
}

/** A resource that is left out has no minimum and no maximum. */
export function resourcesOf(value: Value): Amounts {
  const text = value.text.trim();
  return (text.length <= LONGEST ? parse(text) : undefined) ?? refuseValue(value, `like ${FORMS}`);
}
