/** Whether one parent's children divide it in a way that adds up. */
import { isDeepStrictEqual } from 'node:util';
import { LIMITS } from '../limits';
import { amountFor, boundsFor } from './capacities';
import type { Amount, Bounds, PolicyName, QueueConfig, QueueSettings } from './config';
import { spellAmount, spellResourceName } from './notation';
import { forLabel, type Report } from './problems';

/** Lets three siblings say 33.33% or 33.34%. */
const PERCENT_SLACK = 0.05 + 1e-9;

/** Bounds that merely repeat the ordinary ones would only repeat their problems. */
function labelsWithOwnBounds({ capacity, maximum, labelBounds }: QueueSettings): string[] {
  return Object.keys(labelBounds).filter(
    (label) => label !== '*' || !isDeepStrictEqual(labelBounds[label], { capacity, maximum }),
  );
}

function resourceNames(all: readonly Bounds[]): string[] {
  const names = all.flatMap(({ capacity, maximum }) => Object.keys({ ...capacity, ...maximum }));
  return [...new Set(names)];
}

const ofResource = (name: string): string => (name === '*' ? '' : ` of ${spellResourceName(name)}`);

function checkSums(parent: QueueConfig, path: string, label: string, report: Report): void {
  const children = (parent.children ?? []).map(({ settings }) => boundsFor(settings, label));
  const implied = (parent.children ?? []).some(({ settings: { labelBounds } }) => {
    return label !== '' && '*' in labelBounds && !Object.hasOwn(labelBounds, label);
  });
  const advice = implied
    ? 'A queue that gives no capacity for that label counts with its ordinary one.'
    : 'Lower one of them.';
  for (const name of resourceNames(children)) {
    const sum = (unit: Amount['unit']): number =>
      children.reduce((total, { capacity }) => {
        const amount = amountFor(capacity, name);
        return total + (amount?.unit === unit ? amount.value : 0);
      }, 0);
    const fail = (total: string, than: string): void =>
      report({
        severity: 'error',
        queue: path,
        field: 'children',
        label: label || undefined,
        message:
          `The capacities of the queues in ${path}${forLabel(label)} add up to ` +
          `${total}${ofResource(name)}, which is more than ${than}. ${advice}`,
      });
    if (sum('percent') > 100 + PERCENT_SLACK) {
      fail(`${Number(sum('percent').toFixed(3))}%`, '100%');
      return;
    }
    const own = amountFor(boundsFor(parent.settings, label).capacity, name);
    if (own?.unit === 'absolute' && sum('absolute') > own.value) {
      const total = spellAmount(name, { unit: 'absolute', value: sum('absolute') });
      fail(total, `its own ${spellAmount(name, own)}`);
      return;
    }
  }
}

/**
 * Under Capacity a percentage of the parent's guarantee and one of its maximum measure the same
 * thing only directly below the root.
 */
function guaranteeAboveMaximum(bounds: Bounds, percentsCompare: boolean): string | undefined {
  for (const name of resourceNames([bounds])) {
    const [least, most] = [amountFor(bounds.capacity, name), amountFor(bounds.maximum, name)];
    if (!least || least.unit !== most?.unit || least.value <= most.value) continue;
    if (least.unit === 'percent' && !percentsCompare) continue;
    const [capacity, maximum] = [spellAmount(name, least), spellAmount(name, most)];
    return `${capacity}${ofResource(name)}, is above its maximum, ${maximum}`;
  }
  return undefined;
}

export function checkShares(
  scheduler: PolicyName,
  parent: QueueConfig,
  path: string,
  report: Report,
): void {
  const children = parent.children ?? [];
  for (const { name, settings } of children) {
    for (const label of ['', ...labelsWithOwnBounds(settings)]) {
      const percentsCompare = scheduler === 'fair' || path === 'root';
      const cause = guaranteeAboveMaximum(boundsFor(settings, label), percentsCompare);
      if (cause === undefined) continue;
      report({
        // Fair's maximum simply wins, and files in use rely on that.
        severity: scheduler === 'fair' ? 'warning' : 'error',
        queue: `${path}.${name}`,
        field: 'maximum',
        label: label || undefined,
        message: `The guarantee of ${path}.${name}${forLabel(label)}, ${cause}. Raise the maximum or lower the guarantee.`,
      });
    }
  }
  // Fair's minimum shares may promise more than there is.
  if (scheduler === 'fair') return;
  const labels = new Set(children.flatMap(({ settings }) => labelsWithOwnBounds(settings)));
  const bounds = children.flatMap(({ settings }) => [
    settings,
    ...Object.values(settings.labelBounds),
  ]);
  const resources = resourceNames(bounds).filter((name) => name !== '*');
  // Each pair of a label and a resource is summed over all of the children.
  for (const [what, count, limit] of [
    ['labels', labels.size, LIMITS.boundedLabels],
    ['resources', resources.length, LIMITS.resourceTypes],
  ] as const) {
    if (count <= limit) continue;
    const message = `The queues in ${path} name more ${what} than the limit of ${limit}.`;
    report({ severity: 'error', queue: path, field: 'children', message });
    return;
  }
  for (const label of ['', ...labels]) checkSums(parent, path, label, report);
}
