import type { Container } from '../../../../lib/protocol/containers';

export interface Member {
  /** Never used again in this attempt, so that an earlier round's member cannot pass for it. */
  readonly id: number;
  readonly container: Container;
  readonly rank: number;
  readonly worldSize: number;
  /** Among the members on its node. */
  readonly localRank: number;
  readonly localWorldSize: number;
  /** Rank 0's. */
  readonly masterNodeId: string;
}

/** The members of one node get neighbouring ranks, which collective libraries count on. */
export function rankMembers(containers: readonly Container[], firstId: number): Member[] {
  const byNode = new Map<string, Container[]>();
  for (const container of containers) {
    byNode.set(container.nodeId, [...(byNode.get(container.nodeId) ?? []), container]);
  }
  return [...byNode.values()]
    .flatMap((local) =>
      local.map((container, localRank) => ({ container, localRank, localWorldSize: local.length })),
    )
    .map((member, rank) => ({
      ...member,
      id: firstId + rank,
      rank,
      worldSize: containers.length,
      masterNodeId: containers[0]?.nodeId ?? '',
    }));
}
