/** Random queue configurations, nearly all of which are valid. */
import fc from 'fast-check';
import { ordersFor } from '../check-settings';
import type { Amount, Amounts, PolicyName, QueueConfig, QueuesConfig } from '../config';
import { DEFAULT_PLACEMENT, DEFAULT_QUEUES, defaultSettings, EVERYONE, NOBODY } from '../defaults';

/** Several of these mean something else to YAML, to JavaScript or to the queue file. */
const NAMES = ['a', 'B-2', 'default', 'queues', '007', 'null', 'true', '__proto__', 'é#:', '<<'];
const PEOPLE = ['ann', 'nobody', 'everyone', '1e3', 'a, b', '~', 'constructor', '__proto__', '*'];
const LABELS = ['gpu', '1', 'null'];

const some = <Item>(item: fc.Arbitrary<Item>) => fc.uniqueArray(item, { maxLength: 2 });
const byName = <Item>(names: string[], item: fc.Arbitrary<Item>) =>
  fc
    .array(fc.tuple(fc.constantFrom(...names), item), { maxLength: 2 })
    .map((entries) => Object.fromEntries(entries));
/** A few values come up often, so that queues share them. */
const number = (least: number, most: number) =>
  fc.oneof(fc.constantFrom(least, most), fc.double({ min: least, max: most, noNaN: true }));
const whole = (least: number, most: number) =>
  fc.oneof(fc.constantFrom(least, most), fc.integer({ min: least, max: most }));
const orInfinity = (value: fc.Arbitrary<number>) => fc.oneof(value, fc.constant(Infinity));
const amount = (unit: Amount['unit'], value: fc.Arbitrary<number>) =>
  value.map((each): Amount => ({ unit, value: each }));
const amounts = (...kinds: fc.Arbitrary<Amount>[]): fc.Arbitrary<Amounts> =>
  byName(['*', 'memoryMb', 'vcores', 'example.org/gpu'], fc.oneof(...kinds));

/** Each field is as in `base` more often than not. */
function varied<Of extends object>(
  base: Of,
  fields: { [Name in keyof Of]?: fc.Arbitrary<unknown> },
) {
  const model = Object.entries(fields).map(([name, arbitrary]) => [
    name,
    fc.oneof(
      { weight: 2, arbitrary: fc.constant(base[name as keyof Of]) },
      { weight: 1, arbitrary: arbitrary as fc.Arbitrary<unknown> },
    ),
  ]);
  return fc.record(Object.fromEntries(model)).map((changed): Of => ({ ...base, ...changed }));
}

function settings(scheduler: PolicyName, place: 'root' | 'parent' | 'leaf', starred: boolean) {
  const largeEnough = place === 'leaf' ? whole(0, 2048) : whole(8192, 9000);
  const capacity = amounts(
    amount('percent', number(0, 30)),
    amount('absolute', largeEnough),
    ...(scheduler === 'fair' ? [] : [amount('weight', number(0, 10))]),
  );
  const maximum = amounts(
    amount('percent', number(30, 100)),
    amount('absolute', whole(9000, 2 ** 20)),
  );
  const people = some(fc.constantFrom(...PEOPLE));
  const acl = fc.oneof(
    fc.constantFrom(EVERYONE, NOBODY),
    fc.record({ users: people, groups: people }),
  );
  return varied(defaultSettings(scheduler, place), {
    capacity,
    maximum,
    state: fc.constant('STOPPED'),
    order: fc.constantFrom(...ordersFor(scheduler, place === 'leaf')),
    weight: number(0, 10),
    priority: whole(-5, 5),
    labels: some(fc.constantFrom('*', ...LABELS)),
    defaultLabel: fc.constantFrom(...LABELS),
    labelBounds: byName(['*', ...LABELS], fc.record({ capacity, maximum })),
    userLimitPercent: number(0, 100),
    userLimitFactor: number(0, 10),
    userWeights: byName(PEOPLE, number(0, 3)),
    amShare: orInfinity(number(0, 1)),
    maxApplications: orInfinity(whole(0, 100)),
    maxRunningApplications: whole(0, 100),
    maxContainer: byName(['memoryMb', 'vcores', 'gpu'], whole(1, 4096)),
    submit: acl,
    administer: acl,
    defaultPriority: whole(-5, 5),
    defaultLifetimeMs: whole(1, 3_600_000),
    maxLifetimeMs: whole(3_600_000, 10 ** 9),
    preemptable: fc.boolean(),
    minShareTimeoutMs: orInfinity(whole(0, 10 ** 6)),
    fairShareTimeoutMs: orInfinity(whole(0, 10 ** 6)),
    fairShareThreshold: number(0, 1),
  }).map((each) => ({
    ...each,
    labels: each.defaultLabel ? [...each.labels, each.defaultLabel] : each.labels,
    labelBounds: {
      ...(starred && { '*': { capacity: each.capacity, maximum: each.maximum } }),
      ...each.labelBounds,
    },
  }));
}

function parent(scheduler: PolicyName, depth: number, starred: boolean): fc.Arbitrary<QueueConfig> {
  const name = fc.constantFrom(...NAMES);
  const leaf = fc.record({ name, settings: settings(scheduler, 'leaf', starred) });
  const child = depth < 2 ? fc.oneof(leaf, leaf, parent(scheduler, depth + 1, starred)) : leaf;
  return fc.record({
    name: depth === 0 ? fc.constant('root') : name,
    settings: settings(scheduler, depth === 0 ? 'root' : 'parent', starred),
    children: fc.uniqueArray<QueueConfig, string>(child, {
      maxLength: 3,
      selector: (each) => each.name,
    }),
    template: fc.option(settings(scheduler, 'leaf', starred), { nil: undefined, freq: 2 }),
  });
}

const person = fc.option(fc.constantFrom(...PEOPLE), { nil: undefined, freq: 2 });
const rule = fc.record({
  user: person,
  group: person,
  queue: fc.constantFrom(undefined, '%specified', '%user', 'root.%primary_group.%user', 'default'),
  create: fc.boolean(),
  otherwise: fc.constantFrom('next', 'reject'),
});

const configs = (['fifo', 'capacity', 'fair'] as const).flatMap((scheduler) =>
  [true, false].map((starred) =>
    fc.tuple(
      parent(scheduler, 0, starred),
      varied<QueuesConfig>(
        { ...DEFAULT_QUEUES, scheduler, placement: DEFAULT_PLACEMENT },
        {
          resources: fc.constant('memory'),
          placement: fc.array(rule, { minLength: 1, maxLength: 3 }),
          preemption: varied(DEFAULT_QUEUES.preemption, {
            enabled: fc.constant(true),
            intervalMs: whole(10, 10 ** 5),
            graceMs: whole(0, 10 ** 7),
            perRound: number(0, 1),
            ignoredOverCapacity: number(0, 2),
            terminationFactor: number(0, 1),
            utilizationThreshold: number(0, 1),
          }),
          maxApplications: whole(0, 10_000),
          userMaxRunningApplications: byName(PEOPLE, orInfinity(whole(0, 50))),
          maxPriority: whole(0, 10),
        },
      ),
    ),
  ),
);

export const ANY_QUEUES: fc.Arbitrary<QueuesConfig> = fc
  .oneof(...configs)
  .map(([root, config]) => ({ ...config, root }));
