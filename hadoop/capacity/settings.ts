/** One queue's settings, from its own keys, its parent's and the scheduler's. */
import type { Acl, Bounds, Order, QueueSettings } from '../../lib/queues/config';
import { defaultSettings, percent, UNBOUNDED } from '../../lib/queues/defaults';
import { aclOf, administerAclOf } from '../acl';
import { containerSizeOf, parseNamedAmounts } from '../amounts';
import type { Origins } from '../queue-file';
import { MAX_PRIORITY_KEY } from '../site/scheduling';
import { shown, type Warnings } from '../warnings';
import {
  limitOf,
  listOf,
  numberOf,
  optional,
  refuseValue,
  secondsAsMs,
  simpleName,
  switchOf,
  type Value,
  wholeOf,
} from '../xml/values';
import { capacityOf, maximumOf, unlessMinusOne } from './bounds';
import type { Keys } from './keys';

export interface Context {
  /** The scheduler-wide keys. */
  readonly keys: Keys;
  readonly warnings: Warnings;
  readonly origins: Origins;
  readonly mixesModes: boolean;
  readonly maxPriority: number;
}

type PassedDown =
  | 'state'
  | 'order'
  | 'labels'
  | 'defaultLabel'
  | 'userWeights'
  | 'maxContainer'
  | 'maxLifetimeMs'
  | 'defaultLifetimeMs'
  | 'preemptable';
/** What a queue takes from its parent, unless it says otherwise. */
export type Inherited = Pick<QueueSettings, PassedDown>;

export interface Source {
  readonly keys: Keys;
  /** For a template, that of its parent. */
  readonly path: string;
  readonly place: 'root' | 'parent' | 'leaf';
  readonly template?: 'legacy' | 'flexible';
  readonly above: Inherited;
}

const LEAF_ORDERS = new Map<string, Order>([
  ['fifo', 'fifo'],
  ['fifoorderingpolicy', 'fifo'],
  ['fair', 'fair'],
  ['fairorderingpolicy', 'fair'],
]);
const PARENT_ORDERS: readonly Order[] = ['utilization', 'priority-utilization'];

class SettingsReader {
  private readonly warnings: Warnings;

  constructor(
    private readonly source: Source,
    private readonly context: Context,
  ) {
    this.warnings = context.warnings;
  }

  read(): { settings: QueueSettings; inherited: Inherited } {
    const { place, above } = this.source;
    const defaults = defaultSettings('capacity', place);
    const labels = this.labels();
    const forAll = { state: this.state(), order: this.order(), ...labels };
    const forLeaves = {
      ...this.lifetimes(),
      userWeights: { ...above.userWeights, ...this.userWeights() },
      maxContainer: { ...above.maxContainer, ...this.maxContainer() },
      preemptable: !(optional(this.get('disable_preemption'), switchOf) ?? !above.preemptable),
    };
    const settings: QueueSettings = {
      ...defaults,
      ...forAll,
      ...this.bounds(),
      labelBounds: this.labelBounds(),
      priority: this.priority(),
      maxRunningApplications: optional(this.ownOrCommon('max-parallel-apps'), limitOf) ?? Infinity,
      submit: this.acl('acl_submit_applications') ?? defaults.submit,
      administer: this.acl('acl_administer_queue') ?? defaults.administer,
      ...(place === 'leaf' && { ...forLeaves, ...this.userLimits(), ...this.applicationLimits() }),
    };
    return { settings, inherited: { ...forAll, ...forLeaves } };
  }

  private get(key: string, field?: keyof QueueSettings, label?: string): Value | undefined {
    const { keys, path: queue, template } = this.source;
    const value = keys.get(key);
    if (!field) return value;
    return this.context.origins.note({ queue, template: !!template, field, label }, value);
  }

  private ownOrCommon(key: string): Value | undefined {
    const common = this.context.keys.get(key);
    return this.get(key) ?? common;
  }

  private bounds(): Bounds {
    const [capacity, maximum] = [
      optional(this.get('capacity', 'capacity'), (value) =>
        capacityOf(value, this.context.mixesModes),
      ),
      optional(this.get('maximum-capacity', 'maximum'), maximumOf),
    ];
    if (this.source.place === 'root') {
      this.checkWhole('capacity');
      this.checkWhole('maximum-capacity');
      return { capacity: percent(100), maximum: percent(100) };
    }
    const unset =
      this.source.template === 'flexible' ? defaultSettings('capacity', 'leaf') : UNBOUNDED;
    return { capacity: capacity ?? unset.capacity, maximum: maximum ?? unset.maximum };
  }

  private checkWhole(key: string): void {
    const value = this.get(key);
    if (!value || /^(100(\.0*)?%?|-1(\.0*)?|[\d.]+w)$/.test(value.text.trim())) return;
    this.warnings.add(
      value.where,
      `${shown(value.name)} is not honoured: the root always has 100%.`,
    );
  }

  private labelBounds(): Record<string, Bounds> {
    const labels = this.source.keys.namesUnder('accessible-node-labels');
    const entries = labels.flatMap((label): [string, Bounds][] => {
      const keyOf = (last: string): string => `accessible-node-labels.${label}.${last}`;
      const [capacity, maximum] = [
        unlessMinusOne(this.get(keyOf('capacity'), 'capacity', label), this.warnings),
        unlessMinusOne(this.get(keyOf('maximum-capacity'), 'maximum', label), this.warnings),
      ];
      if (!capacity && !maximum) return [];
      const bounds = {
        capacity: capacity ? capacityOf(capacity, this.context.mixesModes) : UNBOUNDED.capacity,
        maximum: maximum ? maximumOf(maximum) : UNBOUNDED.maximum,
      };
      if (this.source.place !== 'root') return [[label, bounds]];
      this.checkWhole(keyOf('capacity'));
      this.checkWhole(keyOf('maximum-capacity'));
      return [];
    });
    return Object.fromEntries(entries);
  }

  /** A single space means no labels, where an empty value means the parent's. */
  private labels(): Pick<QueueSettings, 'labels' | 'defaultLabel'> {
    const { keys, above, place } = this.source;
    this.get('accessible-node-labels', 'labels');
    const list = keys.written('accessible-node-labels');
    const own = list?.text && place !== 'root' ? [...new Set(listOf(list))] : above.labels;
    const labels = own.includes('*') ? ['*'] : own;
    const mayUse = (set: readonly string[], label: string): boolean =>
      set.includes('*') || set.includes(label);
    if (list && !labels.every((label) => mayUse(above.labels, label))) {
      refuseValue(list, `among its parent's labels (${shown(above.labels.join(', ') || 'none')})`);
    }
    this.get('default-node-label-expression', 'defaultLabel');
    const expression = keys.written('default-node-label-expression');
    const inherited = mayUse(labels, above.defaultLabel) ? above.defaultLabel : '';
    return { labels, defaultLabel: expression?.text ? expression.text.trim() : inherited };
  }

  private state(): QueueSettings['state'] {
    const value = this.get('state');
    if (!value) return this.source.above.state;
    const state = value.text.trim().toUpperCase();
    if (state !== 'RUNNING' && state !== 'STOPPED') return refuseValue(value, 'RUNNING or STOPPED');
    if (state === 'RUNNING' && this.source.above.state === 'STOPPED') {
      refuseValue(value, 'STOPPED or left out, since its parent is STOPPED');
    }
    return state;
  }

  private order(): Order {
    const value = this.get('ordering-policy');
    const isLeaf = this.source.place === 'leaf';
    if (!value) return isLeaf ? 'fifo' : this.source.above.order;
    const name = simpleName(value);
    const leafOrder = LEAF_ORDERS.get(name);
    const subject = `${shown(value.name)} is ${shown(value.text.trim())}`;
    if (isLeaf && /^fifo.*(partitions|pending-?apps)$/.test(name)) {
      this.warnings.add(value.where, `${subject}, which is not honoured. Plain fifo is used.`);
      return 'fifo';
    }
    if (isLeaf) return leafOrder ?? refuseValue(value, 'fifo or fair on a leaf');
    const wanted = PARENT_ORDERS.join(' or ');
    if (!leafOrder) {
      return (
        PARENT_ORDERS.find((order) => order === name) ?? refuseValue(value, `${wanted} on a parent`)
      );
    }
    const cause = `which is for leaves, and is ignored. Current YARN refuses it: a parent takes ${wanted}`;
    this.warnings.add(value.where, `${subject}, ${cause}.`);
    return this.source.above.order;
  }

  private priority(): number {
    const value = this.get('priority', 'priority');
    const priority = optional(value, wholeOf) ?? 0;
    if (value && priority !== 0 && this.source.above.order !== 'priority-utilization') {
      const heading =
        "These have no effect unless the parent's ordering-policy is priority-utilization";
      this.warnings.group(value.where, heading, value.name);
    }
    return priority;
  }

  private acl(key: 'acl_submit_applications' | 'acl_administer_queue'): Acl | undefined {
    const { keys, path, place, template } = this.source;
    const value = keys.written(key);
    const submits = key === 'acl_submit_applications';
    if (value?.text === '' && submits && place === 'root') {
      const advice = 'A single space means nobody.';
      this.warnings.add(value.where, `${value.name} is empty, so everyone may submit. ${advice}`);
    }
    if (!value?.text) return undefined;
    if (submits) return aclOf(value, this.warnings);
    return administerAclOf(value, template ? `${path}.*` : path, this.warnings);
  }

  private userWeights(): Record<string, number> {
    const entries = this.source.keys
      .namesUnder('user-settings')
      .flatMap((user): [string, number][] => {
        const value = this.get(`user-settings.${user}.weight`, 'userWeights');
        return value ? [[user, numberOf(value, 0)]] : [];
      });
    return Object.fromEntries(entries);
  }

  private maxContainer(): Record<string, number> {
    const older = (key: string, name: string): Record<string, number> => {
      const amount = optional(this.get(key, 'maxContainer'), (value) => wholeOf(value, -1)) ?? -1;
      return amount === -1 ? {} : { [name]: amount };
    };
    return {
      ...older('maximum-allocation-mb', 'memoryMb'),
      ...older('maximum-allocation-vcores', 'vcores'),
      ...optional(this.get('maximum-allocation', 'maxContainer'), (value) =>
        containerSizeOf(value, parseNamedAmounts(value.text, ['absolute'])),
      ),
    };
  }

  /** A negative time is the parent's, and 0 is none, whatever the parent's. */
  private lifetimes(): Pick<QueueSettings, 'maxLifetimeMs' | 'defaultLifetimeMs'> {
    const read = (value: Value | undefined): number | undefined => {
      const seconds = optional(value, wholeOf) ?? -1;
      return seconds < 0 ? undefined : secondsAsMs(seconds || Infinity);
    };
    const { above } = this.source;
    const maxLifetimeMs = read(this.get('maximum-application-lifetime')) ?? above.maxLifetimeMs;
    const value = this.get('default-application-lifetime');
    const own = read(value);
    if (value && own !== undefined && own !== Infinity && own > maxLifetimeMs) {
      refuseValue(value, `at most the maximum lifetime, ${maxLifetimeMs / 1000}`);
    }
    // The engine holds every application to the maximum, so a longer default says nothing.
    const defaultMs = own ?? above.defaultLifetimeMs;
    return { maxLifetimeMs, defaultLifetimeMs: defaultMs > maxLifetimeMs ? Infinity : defaultMs };
  }

  /** Flexible creation lifts two limits that would strangle a queue with a small weight. */
  private ownOr(key: string): Value | undefined {
    return this.source.template === 'flexible' ? this.get(key) : this.ownOrCommon(key);
  }

  private userLimits(): Pick<QueueSettings, 'userLimitPercent' | 'userLimitFactor'> {
    const unset = this.source.template === 'flexible' ? -1 : 1;
    const value = this.ownOr('user-limit-factor');
    const factor = optional(value, numberOf) ?? unset;
    if (value && factor < 0 && factor !== -1) refuseValue(value, '0 or more, or -1 for no limit');
    const least = this.ownOrCommon('minimum-user-limit-percent');
    return {
      userLimitPercent: least ? numberOf(least, 0, 100) : 100,
      userLimitFactor: factor === -1 ? Infinity : factor,
    };
  }

  private amShare(): number {
    const value = this.ownOr('maximum-am-resource-percent');
    if (!value) return this.source.template === 'flexible' ? 1 : 0.1;
    const share = Math.min(1, Math.max(0, numberOf(value)));
    if (share !== numberOf(value)) {
      const cause = 'It is a fraction from 0 to 1, whatever its name says';
      this.warnings.add(value.where, `${shown(value.name)} is taken as ${share}. ${cause}.`);
    }
    return share;
  }

  private applicationLimits(): Pick<
    QueueSettings,
    'amShare' | 'maxApplications' | 'defaultPriority'
  > {
    const count = (value: Value | undefined): number | undefined =>
      value && wholeOf(value) >= 0 ? limitOf(value) : undefined;
    const common = count(this.context.keys.get('global-queue-max-application'));
    const priority = this.get('default-application-priority', 'defaultPriority');
    const defaultPriority = optional(priority, wholeOf) ?? 0;
    const { maxPriority } = this.context;
    if (priority && defaultPriority > maxPriority) {
      const heading = `These are lowered to ${maxPriority}, until ${MAX_PRIORITY_KEY} is raised`;
      this.warnings.group(priority.where, heading, priority.name);
    }
    return {
      amShare: this.amShare(),
      maxApplications:
        count(this.get('maximum-applications')) ?? (common === 0 ? undefined : common),
      defaultPriority,
    };
  }
}

export function readSettings(
  source: Source,
  context: Context,
): { settings: QueueSettings; inherited: Inherited } {
  return new SettingsReader(source, context).read();
}
