/** Promise 3: no node or queue is over-allocated, and every grant is released exactly once. */
import { parseContainerId } from '../../lib/ids';
import {
  addResources,
  fitsIn,
  formatResource,
  NO_RESOURCE,
  type Resource,
} from '../../lib/resources';
import type { RmContainer, State } from '../../services/resourcemanager/core/state';
import { heldBy } from '../../services/resourcemanager/scheduler/accounts';
import type { Node } from '../cluster/node';
import { type Term, termOf } from '../cluster/resource-managers';
import { CALLS } from './calls';
import type { Truth } from './truth';

function total(sizes: Iterable<Resource>): Resource {
  return [...sizes].reduce(addResources, NO_RESOURCE);
}

function sizesOf(containers: Iterable<RmContainer>): Resource[] {
  return [...containers].map(({ allocation }) => allocation.resource);
}

export class Room {
  /** For each term: the containers in its books after its last event. */
  private readonly books = new Map<Term, Set<RmContainer>>();

  constructor(private readonly truth: Truth) {
    const { world, cluster } = truth;
    world.afterStep.push((process) => {
      const term = termOf(process);
      if (term?.core) this.audit(term, term.core.state);
    });
    cluster.on('started', ({ node }) => {
      const used = total([...node.live].map(({ resource }) => resource));
      if (!fitsIn(used, node.capacity))
        world.fail(3, `${node.id} runs ${formatResource(used)}, more than it has.`);
    });
    truth.watch(CALLS.startContainers, () => ({ failedRequests }) => {
      for (const { reason, message } of failedRequests) {
        if (reason === 'NODE_FULL') world.fail(3, `A grant had no room on its node: ${message}`);
      }
    });
  }

  /** What is still held, once all work has ended. */
  leftovers(): string[] {
    const { managers, nodes } = this.truth.cluster;
    const state = managers.leader?.core?.state;
    return [
      ...[...(state?.containers.values() ?? [])].map(({ id }) => `the RM has ${id} booked`),
      ...nodes.flatMap(({ live }) => [...live].map(({ containerId }) => `${containerId} runs`)),
      ...nodes.flatMap(({ id, records }) => records.map((name) => `${id} keeps ${name}`)),
    ];
  }

  private audit(term: Term, state: State): void {
    const { world, grantedAtMs } = this.truth;
    const before = this.books.get(term) ?? new Set();
    const containers = new Set(state.containers.values());
    for (const container of containers) {
      if (before.has(container)) continue;
      if (parseContainerId(container.id).epoch < state.epoch) {
        if (container.launched) world.count('container adopted by a restarted RM');
        continue;
      }
      if (grantedAtMs.has(container.id)) world.fail(3, `${container.id} has been granted twice.`);
      grantedAtMs.set(container.id, world.nowMs);
      // A deposed leader's grants are void on any node that has met the new one.
      if (term !== this.truth.cluster.managers.leader) continue;
      this.checkNode(container);
      this.checkQueue(state, container);
    }
    this.books.set(term, containers);
    this.checkLedger(state);
  }

  private nodeOf({ node }: RmContainer): Node | undefined {
    return this.truth.cluster.nodes.find(({ id }) => id === node.record.id);
  }

  /** What the RM has booked there and whatever else really runs there must fit together. */
  private checkNode(grant: RmContainer): void {
    const node = this.nodeOf(grant);
    if (!node) return;
    const booked = grant.node.containers;
    const unbooked = [...node.live].filter(({ containerId }) => !booked.has(containerId));
    const used = total([...sizesOf(booked.values()), ...unbooked.map(({ resource }) => resource)]);
    if (fitsIn(used, node.capacity)) return;
    const besides = unbooked.map(({ containerId }) => ` ${containerId} runs there unbooked.`);
    this.truth.world.fail(
      3,
      `With ${grant.id}, ${node.id} is promised ${formatResource(used)}, more than it has.${besides.join('')}`,
    );
  }

  /** The same for a queue. What runs on a node that was written off is no longer the queue's. */
  private checkQueue(state: State, grant: RmContainer): void {
    const { world, cluster } = this.truth;
    const queueOf = (applicationId: string): string | undefined =>
      state.applications.get(applicationId)?.scheduled?.queue.path;
    const path = queueOf(grant.attempt.application.submission.id);
    const queue = state.scheduler.engine.config.root.children?.find(
      ({ name }) => `root.${name}` === path,
    );
    const maximumMb = queue?.settings.maximum.memoryMb?.value ?? Infinity;
    const booked = [...state.containers.values()].filter(
      ({ attempt }) => queueOf(attempt.application.submission.id) === path,
    );
    const unbooked = cluster.nodes.flatMap(({ id, live }) => {
      const node = state.nodes.get(id);
      if (node?.state !== 'NEW') return [];
      return [...live].filter(
        ({ containerId, applicationId }) =>
          queueOf(applicationId) === path && !node.containers.has(containerId),
      );
    });
    const { memoryMb } = total([...sizesOf(booked), ...unbooked.map(({ resource }) => resource)]);
    if (memoryMb === maximumMb) world.count('grant in a queue at its maximum');
    if (memoryMb > maximumMb)
      world.fail(3, `With ${grant.id}, ${path} holds ${memoryMb} MB. Its maximum is ${maximumMb}.`);
  }

  /** A grant that is released twice, or not at all, parts the engine's sums from the containers. */
  private checkLedger(state: State): void {
    const { scheduler } = state;
    const compare = (what: string, counted: number, containers: Iterable<RmContainer>): void => {
      let memoryMb = 0;
      for (const { allocation } of containers) memoryMb += allocation.resource.memoryMb;
      if (counted !== memoryMb)
        this.truth.world.fail(
          3,
          `${what} counts ${counted} MB, but its containers have ${memoryMb}.`,
        );
    };
    for (const [id, node] of state.nodes)
      compare(id, scheduler.usedOn(node.scheduled).memoryMb, node.containers.values());
    const { root, partitions } = scheduler.engine;
    const partition = partitions.get('');
    if (partition)
      compare('The root queue', heldBy(root.shareOf(partition))[0] ?? 0, state.containers.values());
  }
}
