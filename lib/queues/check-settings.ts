/** What can be checked by looking at one queue's settings alone. */
import { isDeepStrictEqual } from 'node:util';
import { quote } from '../errors';
import { LIMITS } from '../limits';
import { LABEL_NAME } from '../protocol/nodes';
import { RESOURCE_NAME } from '../resources';
import type { Amounts, Bounds, Order, PolicyName, QueueSettings, QueuesConfig } from './config';
import { keyOf, spellAmount, spellResourceName } from './notation';
import { forLabel, type QueueProblem, type Report } from './problems';

const MOST = LIMITS.resourceAmount;

interface Range {
  readonly wanted: string;
  readonly holds: (value: number) => boolean;
}

const between = (least: number, most: number): Range => ({
  wanted: `from ${least} to ${most}`,
  holds: (value) => value >= least && value <= most,
});
const whole = (least: number): Range => ({
  wanted: `a whole number from ${least} to ${MOST}`,
  holds: (value) => Number.isInteger(value) && value >= least && value <= MOST,
});
const time = (leastMs: number): Range => ({
  wanted: `from ${leastMs} ms to 10 years`,
  holds: (value) => Number.isInteger(value) && value >= leastMs && value <= LIMITS.durationMs,
});
const orUnlimited = ({ wanted, holds }: Range): Range => ({
  wanted,
  holds: (value) => value === Infinity || holds(value),
});

const FRACTION = between(0, 1);
const COUNT = orUnlimited(whole(0));
const ANY_PRIORITY = whole(-MOST - 1);
const RANGES = {
  weight: between(0, MOST),
  priority: ANY_PRIORITY,
  userLimitPercent: between(0, 100),
  userLimitFactor: orUnlimited(between(0, MOST)),
  amShare: orUnlimited(FRACTION),
  maxApplications: COUNT,
  maxRunningApplications: COUNT,
  defaultPriority: ANY_PRIORITY,
  defaultLifetimeMs: orUnlimited(time(1)),
  maxLifetimeMs: orUnlimited(time(1)),
  minShareTimeoutMs: orUnlimited(time(0)),
  fairShareTimeoutMs: orUnlimited(time(0)),
  fairShareThreshold: FRACTION,
} satisfies Partial<Record<keyof QueueSettings, Range>>;

const PREEMPTION_RANGES = {
  intervalMs: time(10),
  graceMs: time(0),
  perRound: FRACTION,
  ignoredOverCapacity: between(0, MOST),
  terminationFactor: FRACTION,
  utilizationThreshold: FRACTION,
};

type Fail = (field: QueueProblem['field'], cause: string, label?: string) => void;

const keysOf = <Of extends object>(table: Of): (keyof Of)[] => Object.keys(table) as (keyof Of)[];

function outOfRange(what: string, value: number | undefined, range: Range): string | undefined {
  if (value === undefined || range.holds(value)) return undefined;
  return `${what} must be ${range.wanted}, not ${value}.`;
}

export function ordersFor(scheduler: PolicyName, leaf: boolean): readonly Order[] {
  if (scheduler === 'fair') return leaf ? ['drf', 'fair', 'fifo'] : ['drf', 'fair'];
  return leaf ? ['fifo', 'fair'] : ['utilization', 'priority-utilization'];
}

function badResourceNames(names: readonly string[]): string | undefined {
  if (names.length > LIMITS.resourceTypes) {
    return `names more resources than the limit of ${LIMITS.resourceTypes}.`;
  }
  const bad = names.find((name) => name === 'memory' || !RESOURCE_NAME.test(name));
  return bad === undefined ? undefined : `names ${quote(bad)}, which is not a resource name.`;
}

function badAmounts(amounts: Amounts, takesWeights: boolean): string | undefined {
  for (const [name, amount] of Object.entries(amounts)) {
    if (amount.unit === 'weight' && !takesWeights)
      return 'is a percentage or a size, not a weight.';
    const range = { percent: between(0, 100), weight: between(0, MOST), absolute: whole(0) }[
      amount.unit
    ];
    if (!range.holds(amount.value)) {
      const of = name === '*' ? '' : `of ${spellResourceName(name)} `;
      return `${of}must be ${range.wanted}, not ${spellAmount(name, amount)}.`;
    }
  }
  return badResourceNames(Object.keys(amounts).filter((name) => name !== '*'));
}

function checkBounds(scheduler: PolicyName, bounds: Bounds, label: string, fail: Fail): void {
  for (const field of ['capacity', 'maximum'] as const) {
    const cause = badAmounts(bounds[field], field === 'capacity' && scheduler !== 'fair');
    if (cause) fail(field, `The ${field}${forLabel(label)} ${cause}`, label || undefined);
  }
}

function checkLabels(scheduler: PolicyName, settings: QueueSettings, fail: Fail): void {
  const { capacity, maximum, labels, labelBounds, defaultLabel } = settings;
  const checkName = (field: 'labels' | 'labelBounds', label: string): void => {
    if (label === '*' || LABEL_NAME.test(label)) return;
    fail(field, `${quote(label)} is not a label. Use letters, digits, "-" and "_".`);
  };
  for (const label of labels) checkName('labels', label);
  for (const [label, bounds] of Object.entries(labelBounds)) {
    checkName('labelBounds', label);
    const isRepeat = isDeepStrictEqual(bounds, { capacity, maximum });
    if (!isRepeat) checkBounds(scheduler, bounds, label, fail);
  }
  if (defaultLabel === '') return;
  if (!LABEL_NAME.test(defaultLabel)) {
    fail('defaultLabel', `The default label must be one label, not ${quote(defaultLabel)}.`);
  } else if (!labels.includes('*') && !labels.includes(defaultLabel)) {
    fail('defaultLabel', `The default label, ${defaultLabel}, is not among the queue's labels.`);
  }
}

export function checkSettings(
  scheduler: PolicyName,
  settings: QueueSettings,
  place: { readonly queue: string; readonly template?: boolean },
  leaf: boolean,
  report: Report,
): void {
  const subject = place.template ? `The template of ${place.queue}` : place.queue;
  const fail: Fail = (field, cause, label) =>
    report({ severity: 'error', ...place, field, label, message: `${subject}: ${cause}` });
  const failIf = (field: keyof QueueSettings, cause: string | undefined): void => {
    if (cause !== undefined) fail(field, cause);
  };

  checkBounds(scheduler, settings, '', fail);
  checkLabels(scheduler, settings, fail);
  for (const field of keysOf(RANGES)) {
    failIf(field, outOfRange(keyOf(field), settings[field], RANGES[field]));
  }
  for (const [user, weight] of Object.entries(settings.userWeights)) {
    failIf('userWeights', outOfRange(`The weight of ${quote(user)}`, weight, between(0, MOST)));
  }
  const badName = badResourceNames(Object.keys(settings.maxContainer));
  failIf('maxContainer', badName && `The largest container ${badName}`);
  for (const [name, amount] of Object.entries(settings.maxContainer)) {
    const what = `The largest container's ${spellResourceName(name)}`;
    failIf('maxContainer', outOfRange(what, amount, whole(name === 'memoryMb' ? 1 : 0)));
  }
  const orders = ordersFor(scheduler, leaf);
  if (!orders.includes(settings.order)) {
    const takes = `a ${leaf ? 'leaf' : 'parent'} takes ${orders.join(' or ')}`;
    fail('order', `Under the ${scheduler} scheduler ${takes}, not ${settings.order}.`);
  }
  const { defaultLifetimeMs, maxLifetimeMs } = settings;
  if (leaf && defaultLifetimeMs !== Infinity && defaultLifetimeMs > maxLifetimeMs) {
    fail('defaultLifetimeMs', 'The default lifetime is longer than the maximum lifetime.');
  }
}

export function checkTopLevel(config: QueuesConfig, report: Report): void {
  const failIf = (field: QueueProblem['field'], message: string | undefined): void => {
    if (message !== undefined) report({ severity: 'error', field, message });
  };
  for (const field of keysOf(PREEMPTION_RANGES)) {
    const what = `The preemption setting ${keyOf(field)}`;
    failIf(
      `preemption.${field}`,
      outOfRange(what, config.preemption[field], PREEMPTION_RANGES[field]),
    );
  }
  failIf('maxApplications', outOfRange('max-applications', config.maxApplications, COUNT));
  failIf('maxPriority', outOfRange('max-priority', config.maxPriority, orUnlimited(ANY_PRIORITY)));
  for (const [user, limit] of Object.entries(config.userMaxRunningApplications)) {
    const what = `The limit on the running applications of ${quote(user)}`;
    failIf('userMaxRunningApplications', outOfRange(what, limit, COUNT));
  }
}
