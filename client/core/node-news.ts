import type { AllocateResponse, NodeUpdate } from '../../lib/protocol/allocate';

type Reply = Pick<AllocateResponse, 'epoch' | 'updatedNodes'> & {
  readonly allocatedContainers: readonly { readonly nodeId: string }[];
};

/**
 * An RM does not know what its forerunner said of a node, and so never takes it back. Its grant on
 * that node shows that the node is usable again.
 */
export class NodeNews {
  /** By node id: the epoch of the RM that last called it draining or unusable. */
  private readonly doubted = new Map<string, number>();

  next({ epoch, updatedNodes = [], allocatedContainers }: Reply): readonly NodeUpdate[] {
    for (const { nodeId, type } of updatedNodes) {
      if (type === 'NODE_USABLE') this.doubted.delete(nodeId);
      else this.doubted.set(nodeId, epoch);
    }
    const updates = [...updatedNodes];
    for (const { nodeId } of allocatedContainers) {
      if ((this.doubted.get(nodeId) ?? epoch) === epoch) continue;
      this.doubted.delete(nodeId);
      updates.push({ nodeId, type: 'NODE_USABLE', deadlineMs: 0 });
    }
    return updates;
  }
}
