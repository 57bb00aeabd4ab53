/** The elements of fair-scheduler.xml, by where they may stand. */
import { meantBy } from '../slips';
import { shown, type Warnings } from '../warnings';
import { ignore } from '../xml/configuration';
import type { Element } from '../xml/document';

const SCOPES = {
  allocations: [
    'queue',
    'user',
    'userMaxAppsDefault',
    'queueMaxAppsDefault',
    'queueMaxResourcesDefault',
    'queueMaxAMShareDefault',
    'defaultQueueSchedulingPolicy',
    'defaultMinSharePreemptionTimeout',
    'defaultFairSharePreemptionTimeout',
    'fairSharePreemptionTimeout',
    'defaultFairSharePreemptionThreshold',
    'queuePlacementPolicy',
  ],
  queue: [
    'queue',
    'weight',
    'minResources',
    'maxResources',
    'maxChildResources',
    'maxContainerAllocation',
    'maxRunningApps',
    'maxAMShare',
    'schedulingPolicy',
    'aclSubmitApps',
    'aclAdministerApps',
    'minSharePreemptionTimeout',
    'fairSharePreemptionTimeout',
    'fairSharePreemptionThreshold',
    'allowPreemptionFrom',
    'reservation',
  ],
  user: ['maxRunningApps'],
  queuePlacementPolicy: ['rule'],
  rule: ['rule'],
} as const;

type Scope = keyof typeof SCOPES;

const ATTRIBUTES: Partial<Record<Scope, readonly string[]>> = {
  queue: ['name', 'type'],
  user: ['name'],
  rule: ['name', 'create', 'queue'],
};

const ALIASES = new Map([
  ['pool', 'queue'],
  ['schedulingMode', 'schedulingPolicy'],
  ['defaultQueueSchedulingMode', 'defaultQueueSchedulingPolicy'],
]);

const OF_RESERVATIONS = /^(acl\w+Reservations|reservation-(agent|policy|planner))$/;
const OF_HADOOP_1 =
  /^((min|max)(Maps|Reduces)|maxRunningJobs|(pool|user)MaxJobsDefault|defaultPoolSchedulingMode)$/;

function explain(element: Element, scope: Scope, warnings: Warnings): void {
  const { where } = element;
  const name = ALIASES.get(element.name) ?? element.name;
  const home = Object.entries(SCOPES).find(([, names]) => names.some((each) => each === name));
  if (home) {
    const heading = `These are ignored in <${scope}>, as in YARN, and belong directly in <${home[0]}>`;
    warnings.group(where, heading, element.name);
  } else if (OF_RESERVATIONS.test(name)) {
    warnings.group(where, 'Heddle has no advance reservations, and does not honour these', name);
  } else if (OF_HADOOP_1.test(name)) {
    warnings.group(where, "These are Hadoop 1's, and neither YARN nor Heddle honours them", name);
  } else ignore(element, SCOPES[scope], warnings);
}

/** What some elements of one kind hold. All that does not belong there is named in a warning. */
export class Fields<Of extends Scope> {
  private readonly byName = new Map<string, Element[]>();

  constructor(
    scope: Of,
    elements: readonly Element[],
    private readonly warnings: Warnings,
  ) {
    const known: readonly string[] = SCOPES[scope];
    for (const element of elements) {
      this.checkAttributes(element, ATTRIBUTES[scope]);
      for (const child of element.children) {
        const name = ALIASES.get(child.name) ?? child.name;
        if (!known.includes(name)) explain(child, scope, warnings);
        else if (!this.byName.get(name)?.push(child)) this.byName.set(name, [child]);
      }
    }
  }

  all(name: (typeof SCOPES)[Of][number]): readonly Element[] {
    return this.byName.get(name) ?? [];
  }

  /** Of several, the last counts. */
  get(name: (typeof SCOPES)[Of][number]): Element | undefined {
    const last = this.all(name).at(-1);
    const lost = this.all(name).find(({ text }) => text.trim() !== last?.text.trim());
    if (last && lost) {
      this.warnings.add(
        lost.where,
        `This <${lost.name}> gives way to the later one at ${last.where}.`,
      );
    }
    return last;
  }

  private checkAttributes({ name, attributes, where }: Element, known?: readonly string[]): void {
    for (const attribute of Object.keys(attributes)) {
      if (!known || known.includes(attribute) || /^xml(ns|:)/.test(attribute)) continue;
      const meant = this.warnings.full ? undefined : meantBy(attribute, known);
      const advice = meant ? `The nearest is ${meant}.` : `It takes ${known.join(', ')}.`;
      this.warnings.add(
        where,
        `<${name}> has no attribute ${shown(attribute)}, so that is ignored. ${advice}`,
      );
    }
  }
}
