import { cancelled } from '../../lib/async';
import { Connection } from '../../lib/rpc/connection';
import { type CaSource, trusting } from '../../lib/tls/handshake';

interface Slot {
  readonly connection: Connection;
  calls: number;
}

/** At most `size` connections to NodeManagers. The one idle longest makes way for a new one. */
export class NodePool {
  /** In order of last use. */
  private readonly slots = new Map<string, Slot>();
  private readonly waiting: (() => void)[] = [];
  private closed = false;

  constructor(
    private readonly size: number,
    private readonly ca?: CaSource | string,
  ) {}

  async use<Result>(
    nodeId: string,
    call: (connection: Connection) => Promise<Result>,
  ): Promise<Result> {
    let slot = this.take(nodeId);
    while (!slot) {
      await new Promise<void>((resolve) => this.waiting.push(resolve));
      slot = this.take(nodeId);
    }
    try {
      return await call(slot.connection);
    } finally {
      if (--slot.calls === 0) this.wakeWaiters();
    }
  }

  close(): void {
    this.closed = true;
    for (const { connection } of this.slots.values()) connection.close();
    this.slots.clear();
    this.wakeWaiters();
  }

  private take(nodeId: string): Slot | undefined {
    if (this.closed) throw cancelled();
    if (!this.slots.has(nodeId) && !this.makeRoom()) return undefined;
    const slot = this.slots.get(nodeId) ?? {
      connection: new Connection([nodeId], trusting(this.ca, 'nodemanager')),
      calls: 0,
    };
    this.slots.delete(nodeId);
    this.slots.set(nodeId, slot);
    slot.calls++;
    return slot;
  }

  private makeRoom(): boolean {
    if (this.slots.size < this.size) return true;
    for (const [nodeId, { connection, calls }] of this.slots) {
      if (calls > 0) continue;
      connection.close();
      return this.slots.delete(nodeId);
    }
    return false;
  }

  private wakeWaiters(): void {
    for (const wake of this.waiting.splice(0)) wake();
  }
}
