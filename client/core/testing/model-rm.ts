/** The RM's side of the ask table, as application_master.proto describes it. */
import type {
  AllocateRequest,
  AllocateResponse,
  ResourceRequest,
} from '../../../lib/protocol/allocate';
import type { CompletedContainer, Container } from '../../../lib/protocol/containers';

export const NODES = [
  { host: 'a', nodeId: 'a:1', rack: '/r1' },
  { host: 'b', nodeId: 'b:1', rack: '/r1' },
  { host: 'c', nodeId: 'c:1', rack: '/r2' },
];
export const LARGEST_MB = 1024;

const keyOf = (id: number, location: string) => `${id} ${location}`;

export class ModelRm {
  readonly rows = new Map<string, ResourceRequest>();
  readonly blacklist = new Set<string>();
  /** Fetched, and not complete. */
  readonly held = new Set<string>();
  countsVcores = true;
  /** The most grants in one reply. */
  batch = Infinity;
  private granted: { container: Container; used: string[] }[] = [];
  private completed: CompletedContainer[] = [];
  private responseId = 0;
  private sequence = 0;

  /** How many containers are wanted at a location, over all asks. */
  wanted(location = '*') {
    const rows = [...this.rows.values()].filter((row) => row.resourceName === location);
    return rows.reduce((sum, row) => sum + row.numContainers, 0);
  }

  /** Grants one container on a node, to the `choice`th ask that admits it. */
  grant(nodeIndex: number, choice = 0) {
    const { host, nodeId, rack } = NODES[nodeIndex]!;
    const options = [...this.rows.values()].flatMap((total) => {
      if (total.resourceName !== '*') return [];
      const has = (location: string) => this.rows.has(keyOf(total.allocationRequestId, location));
      const near = [[nodeId, host].find(has), [rack].find(has)].flatMap((name) => name ?? []);
      return near.length > 0 || total.relaxLocality ? [{ total, near }] : [];
    });
    const chosen = options[choice % options.length];
    if (!chosen) return undefined;
    const { priority, allocationRequestId, capability } = chosen.total;
    const used = ['*', ...chosen.near].map((location) => keyOf(allocationRequestId, location));
    for (const key of used) this.store(this.rows.get(key)!, 1);
    const container: Container = {
      id: `c${++this.sequence}`,
      nodeId,
      rack,
      resource: this.countsVcores ? capability : { ...capability, vcores: 0 },
      priority,
      allocationRequestId,
      locality: 'OFF_SWITCH',
      containerToken: '',
      expiresAtMs: 0,
    };
    this.granted.push({ container, used });
    return container.id;
  }

  /** Loses a grant that has not been fetched, without a word. */
  drop(containerId: string) {
    this.granted = this.granted.filter(({ container }) => container.id !== containerId);
  }

  complete(containerId: string, exitStatus = 0) {
    this.held.delete(containerId);
    this.completed.push({ containerId, state: 'COMPLETE', exitStatus, diagnostics: '' });
  }

  /** Undefined is a refusal. */
  allocate(request: AllocateRequest): AllocateResponse | undefined {
    expect(request.responseId).toBe(this.responseId);
    if (request.ask.some((row) => row.capability.memoryMb > LARGEST_MB)) return undefined;
    for (const row of request.ask) {
      const key = keyOf(row.allocationRequestId, row.resourceName);
      this.store(row, this.granted.filter(({ used }) => used.includes(key)).length);
    }
    for (const location of request.blacklistAdditions) this.blacklist.add(location);
    for (const location of request.blacklistRemovals) this.blacklist.delete(location);
    for (const id of request.release) if (this.held.has(id)) this.complete(id, -100);
    const allocatedContainers = this.granted
      .splice(0, this.batch)
      .map(({ container }) => container);
    for (const { id } of allocatedContainers) this.held.add(id);
    for (const { containerId } of this.completed) this.held.delete(containerId);
    return {
      responseId: ++this.responseId,
      epoch: 1,
      allocatedContainers,
      completedContainers: this.completed.splice(0),
      nmTokens: [],
      headroom: { memoryMb: 0, vcores: 0 },
      numClusterNodes: NODES.length,
    };
  }

  /** Containers and undelivered completions live on the nodes; the rest is lost. */
  restart() {
    this.rows.clear();
    this.blacklist.clear();
    this.granted = [];
    this.responseId = 0;
  }

  private store(row: ResourceRequest, minus: number) {
    const key = keyOf(row.allocationRequestId, row.resourceName);
    const numContainers = row.numContainers - minus;
    if (numContainers > 0) this.rows.set(key, { ...row, numContainers });
    else this.rows.delete(key);
  }
}
