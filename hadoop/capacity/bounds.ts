/** A queue's capacities and maximums, and YARN's rules for those of siblings. */
import { boundsFor } from '../../lib/queues/capacities';
import type { Amount, Amounts, Bounds, QueueConfig } from '../../lib/queues/config';
import { percent, UNBOUNDED, weight } from '../../lib/queues/defaults';
import { forLabel } from '../../lib/queues/problems';
import { parseNamedAmounts } from '../amounts';
import { listed, refuse, shown, type Warnings } from '../warnings';
import { javaNumber, refuseValue, type Value } from '../xml/values';
import { PREFIX } from './keys';

const MIXING = `set ${PREFIX}legacy-queue-mode.enabled to false`;
const PERCENT_SLACK = 0.05 + 1e-9;

function vectorOf(value: Value, units: readonly Amount['unit'][]): Amounts | undefined {
  const inside = /^\[([^]*)\]$/.exec(value.text.trim())?.[1];
  return inside === undefined ? undefined : parseNamedAmounts(inside, units);
}

function percentOf(value: Value): Amounts | undefined {
  const number = javaNumber(value.text.trim().replace(/%$/, ''));
  return number >= 0 && number <= 100 ? percent(number) : undefined;
}

function weightOf(value: Value): Amounts | undefined {
  const text = value.text.trim();
  const number = /w$/i.test(text) ? javaNumber(text.slice(0, -1)) : NaN;
  return number >= 0 ? weight(number) : undefined;
}

export function capacityOf(value: Value, mixesModes: boolean): Amounts {
  const vector = vectorOf(value, ['absolute', 'percent', 'weight']);
  if (vector && !mixesModes && Object.values(vector).some(({ unit }) => unit !== 'absolute')) {
    refuseValue(value, `absolute amounts alone, unless you ${MIXING}`);
  }
  const wanted = 'a percentage from 0 to 100, a weight like 2w, or like [memory=4096,vcores=4]';
  return vector ?? weightOf(value) ?? percentOf(value) ?? refuseValue(value, wanted);
}

export function maximumOf(value: Value): Amounts {
  const vector = vectorOf(value, ['absolute', 'percent']);
  // To YARN, a maximum of nothing at all in brackets is one that is not set.
  const isUnset = vector && Object.values(vector).every((amount) => amount.value === 0);
  if (isUnset || javaNumber(value.text) === -1) return UNBOUNDED.maximum;
  const wanted = 'a percentage from 0 to 100, -1 for 100, or like [memory=4096,vcores=4]';
  return vector ?? percentOf(value) ?? refuseValue(value, wanted);
}

/** Ambari once wrote -1 for a label's figure that was not set. */
export function unlessMinusOne(value: Value | undefined, warnings: Warnings): Value | undefined {
  if (!value || javaNumber(value.text) !== -1) return value;
  const cause = "Current YARN refuses that: a label's capacity lies from 0 to 100";
  warnings.add(value.where, `${shown(value.name)} is -1, and is taken as not set. ${cause}.`);
  return undefined;
}

/** A queue with no capacity has no mode, and suits any siblings. */
function modeOf({ capacity }: Bounds): Amount['unit'] | undefined {
  const [amount] = Object.values(capacity);
  return amount?.unit === 'percent' && amount.value === 0 ? undefined : amount?.unit;
}

export interface Family {
  readonly path: string;
  readonly children: readonly QueueConfig[];
  /** Of the list of children. */
  readonly where: string;
  /** Whether the children may have nothing at all between them. */
  readonly mayBeZero: boolean;
  /** The children that have no capacity written, perhaps because its key is misspelt. */
  readonly unset: readonly string[];
}

function checkLabel({ path, children, where, mayBeZero, unset }: Family, label: string): void {
  const parts = children.map(({ name, settings }) => {
    const bounds = boundsFor(settings, label);
    return { name, mode: modeOf(bounds), value: bounds.capacity['*']?.value ?? 0 };
  });
  const first = parts.find(({ mode }) => mode !== undefined);
  const odd = parts.find(({ mode }) => mode !== undefined && mode !== first?.mode);
  const subject = `The capacities of the queues in ${shown(path)}${forLabel(shown(label))}`;
  if (first && odd) {
    const modes = [first, odd].map(({ name, mode }) => `${shown(name)} is ${mode ?? ''}`);
    refuse(where, `${subject} mix modes: ${modes.join(', ')}. Use one mode, or ${MIXING}.`);
  }
  if (first ? first.mode !== 'percent' : mayBeZero || label !== '') return;
  const sum = parts.reduce((total, { value }) => total + value, 0);
  if (Math.abs(sum - 100) <= PERCENT_SLACK) return;
  const figures = listed(parts.map(({ name, value }) => `${name} ${value}`));
  const key = label === '' && unset[0] !== undefined ? `${PREFIX}${path}.${unset[0]}.capacity` : '';
  const advice = `Make them 100%.${key && ` ${key} is not set: is it misspelt?`}`;
  refuse(where, `${subject} add up to ${Number(sum.toFixed(3))}% (${figures}). ${advice}`);
}

/** The rules of YARN's legacy queue mode, which is its default. */
export function checkSiblings(family: Family): void {
  const labels = family.children.flatMap(({ settings }) => Object.keys(settings.labelBounds));
  if (family.children.length > 0)
    for (const label of new Set(['', ...labels])) checkLabel(family, label);
}
