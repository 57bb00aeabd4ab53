/** Every key of the queue file. The reader, the writer, the schema and the docs follow from here. */
import type {
  Bounds,
  PlacementRule,
  PolicyName,
  PreemptionConfig,
  QueueSettings,
  QueuesConfig,
} from '../config';
import { type Codec, type Field, listOf, Mapping, recordOf, refuse } from './codec';
import {
  ACL,
  AMOUNTS,
  choice,
  DURATION,
  FLAG,
  FRACTION,
  INTEGER,
  NAME,
  NAMES,
  NUMBER,
  orInfinite,
  PERCENTAGE,
  SIZES,
  TEXT,
} from './values';

export interface Key<Value> extends Field<Value> {
  /** The scheduler under which alone it has an effect. `fifo` counts as `capacity`. */
  readonly only?: Exclude<PolicyName, 'fifo'>;
  /** Written on a parent, it holds for the queues below that do not say otherwise. */
  readonly inherited?: true;
}

type Keys<Of> = { readonly [Name in keyof Of]-?: Key<NonNullable<Of[Name]>> };

const CAPACITY = { only: 'capacity' } as const;
const FAIR = { only: 'fair' } as const;
const INHERITED = { inherited: true } as const;

const LIMIT = orInfinite(INTEGER, 'unlimited');
const LIFETIME = orInfinite(DURATION, 'unlimited');
const TIMEOUT = orInfinite(DURATION, 'never');

function key<Value>(
  codec: Codec<Value>,
  description: string,
  ...traits: Pick<Key<Value>, 'only' | 'inherited'>[]
): Key<Value> {
  return traits.reduce<Key<Value>>((all, trait) => ({ ...all, ...trait }), { codec, description });
}

const BOUNDS_KEYS: Keys<Bounds> = {
  capacity: key(AMOUNTS, 'What the queue is guaranteed. Under fair, its minimum share.'),
  maximum: key(AMOUNTS, 'The most that it may hold, borrowed room included.'),
};

/** A queue as the file states it, where a label's bounds may be given in part. */
export type StatedSettings = Omit<QueueSettings, 'labelBounds'> & {
  readonly labelBounds: Readonly<Record<string, Partial<Bounds>>>;
};

export const QUEUE_KEYS: Keys<StatedSettings> = {
  ...BOUNDS_KEYS,
  weight: key(NUMBER, "Its share of its parent, beside its siblings' weights.", FAIR),
  state: key(
    choice('RUNNING', 'STOPPED'),
    'A stopped queue, and all below it, takes no new applications.',
  ),
  order: key(
    choice('fifo', 'fair', 'drf', 'utilization', 'priority-utilization'),
    "Which of a leaf's applications, or of a parent's queues, is served first.",
  ),
  priority: key(INTEGER, 'Larger goes first, under a priority-utilization parent.', CAPACITY),
  submit: key(ACL, 'Who may submit to it and to the queues below.'),
  administer: key(ACL, "Who may also kill and move other users' applications there."),
  labels: key(NAMES, 'The node labels that it may use. "*" is all.', INHERITED),
  defaultLabel: key(TEXT, 'The label for applications that name none.', INHERITED),
  labelBounds: key(
    recordOf(new Mapping<Bounds>(BOUNDS_KEYS)),
    'A capacity and maximum for each label, or for "*", the others.',
  ),
  userLimitPercent: key(
    PERCENTAGE,
    'Users split a busy leaf evenly, but each may have this much of it.',
    CAPACITY,
    INHERITED,
  ),
  userLimitFactor: key(
    orInfinite(NUMBER, 'unlimited'),
    "One user may hold this many times a leaf's guarantee.",
    CAPACITY,
    INHERITED,
  ),
  userWeights: key(recordOf(NUMBER), "Multiplies each named user's limit.", CAPACITY, INHERITED),
  amShare: key(
    orInfinite(FRACTION, 'unlimited'),
    'The part of a leaf that ApplicationMasters may hold.',
    INHERITED,
  ),
  maxApplications: key(LIMIT, 'A leaf refuses submissions beyond this many.'),
  maxRunningApplications: key(LIMIT, 'Further applications wait.'),
  maxContainer: key(SIZES, 'The largest container, by resource.', INHERITED),
  defaultPriority: key(INTEGER, 'For applications that name none.', INHERITED),
  defaultLifetimeMs: key(LIFETIME, 'For applications that name no timeout.', INHERITED),
  maxLifetimeMs: key(LIFETIME, 'An application is killed this long after submission.', INHERITED),
  preemptable: key(FLAG, 'Whether its containers may be preempted.', INHERITED),
  minShareTimeoutMs: key(
    TIMEOUT,
    'How long a leaf stays below its minimum share before it preempts.',
    FAIR,
    INHERITED,
  ),
  fairShareTimeoutMs: key(TIMEOUT, 'Likewise, below the threshold.', FAIR, INHERITED),
  fairShareThreshold: key(
    FRACTION,
    'That threshold, as a part of the fair share.',
    FAIR,
    INHERITED,
  ),
};

export const SETTINGS = new Mapping<StatedSettings>(QUEUE_KEYS);

export const PREEMPTION_KEYS: Keys<PreemptionConfig> = {
  enabled: key(FLAG, 'Whether lent room is taken back.'),
  graceMs: key(DURATION, 'From the notice to the kill.'),
  intervalMs: key(DURATION, 'How often starved queues are looked for.'),
  perRound: key(FRACTION, 'The most of the cluster that one round takes.', CAPACITY),
  ignoredOverCapacity: key(
    FRACTION,
    'A queue no further over its guarantee than this is left alone.',
    CAPACITY,
  ),
  terminationFactor: key(FRACTION, "The part of a queue's excess that one round takes.", CAPACITY),
  utilizationThreshold: key(
    FRACTION,
    'Nothing is taken while less of the cluster is in use.',
    FAIR,
  ),
};

const PREEMPTION_SETTINGS = new Mapping<PreemptionConfig>(PREEMPTION_KEYS);

/** To give any of its settings is to ask for it. */
const PREEMPTION: Codec<Partial<PreemptionConfig>> = {
  schema: { anyOf: [FLAG.schema, PREEMPTION_SETTINGS.schema] },
  read: (value, name, warn) =>
    value.entries
      ? { enabled: true, ...PREEMPTION_SETTINGS.read(value, name, warn) }
      : { enabled: FLAG.read(value, name, warn) },
  write({ enabled = false, ...others }) {
    if (Object.keys(others).length === 0) return enabled;
    return PREEMPTION_SETTINGS.write(enabled ? others : { enabled, ...others });
  },
};

export const RULE_KEYS: Keys<PlacementRule & { reject: boolean }> = {
  user: key(NAME, 'The rule is for this user alone.'),
  group: key(NAME, 'The rule is for members of this group alone.'),
  queue: key(NAME, 'A path, or the name of a leaf. It may hold placeholders.'),
  reject: key(FLAG, 'In place of a queue: refuse the submission.'),
  create: key(FLAG, 'Create a missing queue from the template above it.'),
  otherwise: key(choice('reject', 'next'), 'What follows if the queue is missing or no leaf.'),
};

const RULE_SETTINGS = new Mapping<PlacementRule & { reject: boolean }>(RULE_KEYS);

const RULE: Codec<PlacementRule> = {
  schema: { anyOf: [NAME.schema, RULE_SETTINGS.schema] },
  read(value, _, warn) {
    const { reject = false, ...stated } = value.entries
      ? RULE_SETTINGS.read(value, 'A rule', warn)
      : { queue: NAME.read(value, 'A rule', warn) };
    if (reject === (stated.queue !== undefined)) {
      refuse(value, 'A placement rule needs either "queue: NAME" or "reject: true".');
    }
    return { queue: undefined, create: false, otherwise: 'reject', ...stated };
  },
  write({ create, otherwise, ...rule }) {
    const written = RULE_SETTINGS.write({
      ...rule,
      ...(rule.queue === undefined && { reject: true }),
      ...(create && { create }),
      ...(otherwise === 'next' && { otherwise }),
    });
    return written.size === 1 && rule.queue !== undefined ? rule.queue : written;
  },
};

/** The top of the file, less the keys that hold queues. */
export type FileSettings = Omit<QueuesConfig, 'root' | 'preemption'> & {
  readonly preemption: Partial<PreemptionConfig>;
  readonly defaultQueue: string;
  readonly unnamedLabels: 'ordinary-shares' | 'no-shares';
  readonly policyModule: string;
};

export const FILE_KEYS: Keys<FileSettings> = {
  scheduler: key(choice('capacity', 'fair', 'fifo'), 'How queues share the cluster.'),
  resources: key(choice('all', 'memory'), 'With memory, containers are granted with no vcores.'),
  unnamedLabels: key(
    choice('ordinary-shares', 'no-shares'),
    'What a queue has of a label that its label-bounds leave out.',
  ),
  maxApplications: key(LIMIT, 'Shared among the leaves by their guarantees.'),
  userMaxRunningApplications: key(recordOf(LIMIT), 'By user, with "*" for the others.'),
  maxPriority: key(LIMIT, "An application's priority is lowered to this."),
  preemption: key(PREEMPTION, 'true, or its settings.'),
  policyModule: key(NAME, "A JavaScript module with your own policy, from this file's folder."),
  defaultQueue: key(NAME, 'For applications that name no queue.'),
  placement: key(listOf(RULE), 'Rules that choose the queue. The first to yield a leaf decides.'),
};

export const FILE = new Mapping<FileSettings>(FILE_KEYS);

export const TREE_KEYS = {
  queues: 'The queues directly below, by name.',
  template: 'The settings of the queues that placement rules create below.',
  root: 'The settings of the root queue.',
  defaults: 'Settings for every leaf and template that does not state or inherit them.',
} as const;
