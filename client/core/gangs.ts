/**
 * Holds a gang's members back until all have come. The RM grants them in one step, but a reply has
 * a size limit, and a node can be lost before the last member is fetched.
 */
import { ANY_LOCATION } from '../../lib/protocol/allocate';
import type { AskTable } from './ask-table';
import type { Container, Match } from './requests';

export class Gangs {
  /** The members so far, by request id. */
  private readonly arriving = new Map<number, Map<string, Container>>();

  constructor(
    private readonly asks: AskTable,
    private readonly release: (containerId: string) => void,
  ) {}

  /** If so, the next call must not wait: its reply completes the gang or shows it to be broken. */
  get areArriving(): boolean {
    return this.arriving.size > 0;
  }

  /** Takes the members in one reply, ended ones included. Returns those of the gangs now whole. */
  gather(
    members: readonly Container[],
    isLive: (containerId: string) => boolean,
    replyIsFull: boolean,
  ): Match[] {
    const grown = new Set<number>();
    for (const member of members) {
      const requestId = this.asks.oldestAt(member, ANY_LOCATION);
      if (requestId === undefined) this.release(member.id);
      else {
        const held = this.arriving.get(requestId) ?? new Map<string, Container>();
        this.arriving.set(requestId, held.set(member.id, member));
        grown.add(requestId);
      }
    }
    return [...this.arriving].flatMap(([requestId, byId]) => {
      const held = [...byId.values()];
      const request = this.asks.get(requestId, 'sdk');
      const shareNodes = new Set(held.map(({ nodeId }) => nodeId)).size < held.length;
      const isSound =
        request !== undefined &&
        held.length <= request.count &&
        held.every(({ id }) => isLive(id)) &&
        !(request.gang?.onePerNode && shareNodes);
      if (isSound && held.length === request.count) {
        this.arriving.delete(requestId);
        this.asks.remove(requestId);
        return held.map((container) => ({ container, requestId }));
      }
      if (!isSound || !(grown.has(requestId) || replyIsFull)) this.breakUp(requestId);
      return [];
    });
  }

  /** The members that are still to come have been lost with the RM. */
  breakUpAll(): void {
    for (const requestId of this.arriving.keys()) this.breakUp(requestId);
  }

  private breakUp(requestId: number): void {
    for (const containerId of this.arriving.get(requestId)?.keys() ?? []) this.release(containerId);
    this.arriving.delete(requestId);
    this.asks.renewGang(requestId);
  }
}
