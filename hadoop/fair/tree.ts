/** The tree of queues in fair-scheduler.xml. Every parent has a template, as queues may be created anywhere. */
import { quote } from '../../lib/errors';
import { amountFor } from '../../lib/queues/capacities';
import type { Amounts, Order, QueueConfig, QueueSettings } from '../../lib/queues/config';
import { defaultSettings, UNBOUNDED } from '../../lib/queues/defaults';
import { aclOf, administerAclOf } from '../acl';
import { containerSizeOf } from '../amounts';
import type { Origins } from '../queue-file';
import { refuse, shown, type Warnings } from '../warnings';
import type { Element } from '../xml/document';
import {
  limitOf,
  numberOf,
  optional,
  refuseValue,
  secondsAsMs,
  simpleName,
  switchOf,
  type Value,
  wholeOf,
} from '../xml/values';
import { Fields } from './elements';
import { resourcesOf } from './resources';

/** What a queue takes from its parent, unless it says otherwise. */
type Inherited = Pick<
  QueueSettings,
  'maxContainer' | 'preemptable' | 'minShareTimeoutMs' | 'fairShareTimeoutMs' | 'fairShareThreshold'
>;
/** What the top of the file gives every queue, whatever its parent has. */
type Common = Pick<QueueSettings, 'order' | 'maximum' | 'maxRunningApplications' | 'amShare'>;

const ORDERS = new Map<string, Order>([
  ['fair', 'fair'],
  ['fairsharepolicy', 'fair'],
  ['drf', 'drf'],
  ['dominantresourcefairnesspolicy', 'drf'],
  ['fifo', 'fifo'],
  ['fifopolicy', 'fifo'],
]);

function orderOf(value: Value): Order {
  return ORDERS.get(simpleName(value)) ?? refuseValue(value, 'fair, drf or fifo');
}

function amShareOf(value: Value): number {
  const share = numberOf(value);
  if (share === -1) return Infinity;
  return share >= 0 ? Math.min(share, 1) : refuseValue(value, 'from 0 to 1, or -1 for no limit');
}

function timeoutOf(value: Value | undefined): number | undefined {
  const seconds = optional(value, wholeOf) ?? -1;
  return seconds < 0 ? undefined : secondsAsMs(seconds);
}

function thresholdOf(value: Value): number {
  return Math.max(0, Math.min(1, numberOf(value)));
}

function nameOf({ attributes, name, where }: Element): string {
  const written = attributes.name?.trim() ?? '';
  return written === '' ? refuse(where, `This <${name}> needs a name="…".`) : written;
}

/** Elements of one name are one queue, or one user. */
export function byName(elements: readonly Element[]): Map<string, Element[]> {
  const groups = new Map<string, Element[]>();
  for (const element of elements) {
    if (!groups.get(nameOf(element))?.push(element)) groups.set(nameOf(element), [element]);
  }
  return groups;
}

class TreeReader {
  private readonly common: Common;

  constructor(
    private readonly top: Fields<'allocations'>,
    private readonly origins: Origins,
    private readonly warnings: Warnings,
  ) {
    const policy = top.get('defaultQueueSchedulingPolicy');
    this.common = {
      order: optional(policy, orderOf) ?? 'fair',
      maximum: optional(top.get('queueMaxResourcesDefault'), resourcesOf) ?? UNBOUNDED.maximum,
      maxRunningApplications: optional(top.get('queueMaxAppsDefault'), limitOf) ?? Infinity,
      amShare: optional(top.get('queueMaxAMShareDefault'), amShareOf) ?? 0.5,
    };
    if (policy && this.common.order === 'fifo') {
      const cause =
        'which current YARN refuses. Heddle gives it to the leaves, and fair to parents';
      warnings.add(policy.where, `${policy.name} is fifo, ${cause}.`);
    }
  }

  readRoot(): QueueConfig {
    const { top } = this;
    const older = timeoutOf(top.get('fairSharePreemptionTimeout'));
    const above: Inherited = {
      maxContainer: {},
      preemptable: true,
      minShareTimeoutMs: timeoutOf(top.get('defaultMinSharePreemptionTimeout')) ?? Infinity,
      fairShareTimeoutMs:
        timeoutOf(top.get('defaultFairSharePreemptionTimeout')) ?? older ?? Infinity,
      fairShareThreshold:
        optional(top.get('defaultFairSharePreemptionThreshold'), thresholdOf) ?? 0.5,
    };
    const queues = top.all('queue');
    const root = queues.find((queue) => nameOf(queue).toLowerCase() === 'root');
    const outsider = root && queues.find((queue) => queue !== root);
    if (outsider) {
      refuse(
        outsider.where,
        `Queue ${quote(nameOf(outsider))} stands beside the root. Move it inside.`,
      );
    }
    const implied = { name: 'queue', attributes: {}, children: queues, text: '', where: '' };
    return this.read('root', 'root', [root ?? implied], above);
  }

  private read(
    name: string,
    path: string,
    elements: readonly Element[],
    above: Inherited,
  ): QueueConfig {
    const [first, second] = elements;
    if (first?.where) this.origins.note({ queue: path, field: 'name' }, first);
    if (second)
      this.warnings.add(second.where, `${shown(path)} is declared again. The two are merged.`);
    const fields = new Fields('queue', elements, this.warnings);
    const isParent = this.isParent(path, elements, fields) || path === 'root';
    const inherited = this.inherit(path, fields, above);
    const settings = this.settings(path, isParent, fields, inherited);
    const childMaximum = fields.get('maxChildResources');
    const misplaced = isParent ? fields.get('maxAMShare') : childMaximum;
    if (misplaced) {
      const heading = `<${misplaced.name}> has no effect on ${isParent ? 'parents' : 'leaves'}`;
      this.warnings.group(misplaced.where, heading, path);
    }
    if (!isParent) return { name, settings };

    const children = [...byName(fields.all('queue'))].map(([child, its]) =>
      this.read(child, `${path}.${child}`, its, inherited),
    );
    const template: QueueSettings = {
      ...defaultSettings('fair', 'leaf'),
      ...this.common,
      ...inherited,
      maximum: optional(childMaximum, resourcesOf) ?? this.common.maximum,
    };
    return { name, settings, children, template };
  }

  private isParent(path: string, elements: readonly Element[], fields: Fields<'queue'>): boolean {
    const types = elements.flatMap(({ attributes: { type }, where }) => {
      if (type !== undefined && !['parent', 'leaf'].includes(type.trim())) {
        this.warnings.add(where, `type=${quote(type)} is ignored. The only type is "parent".`);
      }
      return type?.trim();
    });
    const reservation = fields.get('reservation');
    if (reservation) {
      const effect = `Heddle has no advance reservations. As in YARN, it makes ${shown(path)} a parent`;
      this.warnings.add(reservation.where, `<reservation> is not honoured: ${effect}.`);
    }
    return reservation !== undefined || types.includes('parent') || fields.all('queue').length > 0;
  }

  private inherit(path: string, fields: Fields<'queue'>, above: Inherited): Inherited {
    const size = this.origins.note(
      { queue: path, field: 'maxContainer' },
      fields.get('maxContainerAllocation'),
    );
    const allows = optional(fields.get('allowPreemptionFrom'), switchOf) ?? true;
    return {
      maxContainer: size ? containerSizeOf(size, resourcesOf(size)) : above.maxContainer,
      preemptable: above.preemptable && allows,
      minShareTimeoutMs:
        timeoutOf(fields.get('minSharePreemptionTimeout')) ?? above.minShareTimeoutMs,
      fairShareTimeoutMs:
        timeoutOf(fields.get('fairSharePreemptionTimeout')) ?? above.fairShareTimeoutMs,
      fairShareThreshold:
        optional(fields.get('fairSharePreemptionThreshold'), thresholdOf) ??
        above.fairShareThreshold,
    };
  }

  private settings(
    path: string,
    isParent: boolean,
    fields: Fields<'queue'>,
    inherited: Inherited,
  ): QueueSettings {
    const { common, warnings } = this;
    const noted = (field: keyof QueueSettings, value: Value | undefined): Value | undefined =>
      this.origins.note({ queue: path, field }, value);
    const defaults = defaultSettings(
      'fair',
      path === 'root' ? 'root' : isParent ? 'parent' : 'leaf',
    );
    const capacity =
      optional(noted('capacity', fields.get('minResources')), resourcesOf) ?? defaults.capacity;
    const maximum =
      optional(noted('maximum', fields.get('maxResources')), resourcesOf) ?? common.maximum;
    const commonOrder = isParent && common.order === 'fifo' ? 'fair' : common.order;
    return {
      ...defaults,
      capacity,
      maximum: this.raised(path, maximum, capacity),
      order: optional(noted('order', fields.get('schedulingPolicy')), orderOf) ?? commonOrder,
      weight: optional(noted('weight', fields.get('weight')), (value) => numberOf(value, 0)) ?? 1,
      maxRunningApplications:
        optional(fields.get('maxRunningApps'), limitOf) ?? common.maxRunningApplications,
      submit:
        optional(fields.get('aclSubmitApps'), (value) => aclOf(value, warnings)) ?? defaults.submit,
      administer:
        optional(fields.get('aclAdministerApps'), (value) =>
          administerAclOf(value, path, warnings),
        ) ?? defaults.administer,
      ...(!isParent && {
        ...inherited,
        amShare: optional(fields.get('maxAMShare'), amShareOf) ?? common.amShare,
      }),
    };
  }

  /** YARN lifts a queue's maximum to its own minimum. */
  private raised(path: string, maximum: Amounts, minimum: Amounts): Amounts {
    const entries = Object.entries(maximum).map(([name, most]) => {
      const least = amountFor(minimum, name);
      if (least?.unit !== most.unit || least.value <= most.value) return [name, most] as const;
      const heading =
        'As in YARN, the maxResources of these queues are raised to their minResources';
      this.warnings.group(this.origins.of({ queue: path, field: 'maximum' }), heading, path);
      return [name, least] as const;
    });
    return Object.fromEntries(entries);
  }
}

export function readTree(
  top: Fields<'allocations'>,
  origins: Origins,
  warnings: Warnings,
): QueueConfig {
  return new TreeReader(top, origins, warnings).readRoot();
}
