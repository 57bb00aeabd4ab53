/** Spark's LocalityPreferredContainerPlacementStrategy: which hosts new requests should name. */
import type { PreferredLocalities } from './messages';

export interface PlacementInput {
  readonly localities: PreferredLocalities;
  readonly tasksPerExecutor: number;
  readonly executorsOn: (host: string) => number;
  /** The share of the pending requests that is expected to land there. */
  readonly pendingOn: (host: string) => number;
}

/** This many containers, each of which names all of these hosts. */
export interface Placement {
  readonly hosts: readonly string[];
  readonly count: number;
}

/** The hosts that lack executors for their share of the tasks, and how many. */
function expectedHostToContainerCount(input: PlacementInput): Map<string, number> {
  const { localityAwareTasks, hostToLocalTaskCount } = input.localities;
  const executors = Math.ceil(localityAwareTasks / input.tasksPerExecutor);
  let mentions = 0;
  for (const tasks of hostToLocalTaskCount.values()) mentions += tasks;
  const needs = new Map<string, number>();
  for (const [host, tasks] of hostToLocalTaskCount) {
    const existing = input.executorsOn(host) + input.pendingOn(host);
    const need = Math.ceil((tasks * executors) / mentions - existing);
    if (need > 0) needs.set(host, need);
  }
  return needs;
}

/**
 * The containers that no host needs come first, and name none. Of the others the neediest host is
 * named by all, and each other host by a number in proportion to its need.
 */
export function localityOfRequestedContainers(
  containers: number,
  input: PlacementInput,
): Placement[] {
  const needs = expectedHostToContainerCount(input);
  let totalNeed = 0;
  let largestNeed = 0;
  for (const need of needs.values()) {
    totalNeed += need;
    largestNeed = Math.max(largestNeed, need);
  }
  const local = Math.min(containers, totalNeed);
  const placements: Placement[] = [];
  if (containers > local) placements.push({ hosts: [], count: containers - local });
  let left = [...needs].map(([host, need]) => ({
    host,
    weight: Math.ceil((need * local) / largestNeed),
  }));
  for (let placed = 0; placed < local;) {
    const lightest = left.reduce((least, { weight }) => Math.min(least, weight), Infinity);
    placements.push({ hosts: left.map(({ host }) => host), count: lightest - placed });
    left = left.filter(({ weight }) => weight > lightest);
    placed = lightest;
  }
  return placements;
}
