import type { Timers } from '../../../lib/timers';

/** The RM goes on granting a dead node's room until that node expires. */
export const NODE_EXCLUSION_MS = 2000;

export interface ExclusionEffects {
  excludeNode(nodeId: string, excluded: boolean): void;
  log(message: string): void;
}

/** The nodes that are avoided for a while, because a launch there failed. */
export class NodeExclusions {
  private readonly nodeIds = new Set<string>();

  constructor(
    private readonly effects: ExclusionEffects,
    private readonly timers: Timers,
  ) {}

  has(nodeId: string): boolean {
    return this.nodeIds.has(nodeId);
  }

  add(nodeId: string, nowMs: number): void {
    if (this.nodeIds.has(nodeId)) return;
    this.nodeIds.add(nodeId);
    this.effects.log(`Excluding ${nodeId} for a while, as a launch there failed.`);
    this.effects.excludeNode(nodeId, true);
    this.timers.at(nowMs + NODE_EXCLUSION_MS, () => {
      this.nodeIds.delete(nodeId);
      this.effects.log(`No longer excluding ${nodeId}.`);
      this.effects.excludeNode(nodeId, false);
    });
  }
}
