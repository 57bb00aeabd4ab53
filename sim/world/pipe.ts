import type { Network } from './network';
import type { Machine, Process } from './world';

interface Message {
  readonly dueMs: number;
  readonly deliver: () => void;
}

/** One direction of a call. Its messages arrive in order, and wait while there is no way through. */
export class Pipe {
  private readonly messages: Message[] = [];
  private isMoving = false;

  constructor(
    private readonly network: Network,
    private readonly from: Machine,
    private readonly to: Machine,
    private readonly receiver: Process | undefined,
  ) {}

  get isEmpty(): boolean {
    return this.messages.length === 0 || this.receiver?.isAlive !== true;
  }

  send(deliver: () => void, delayMs = this.delayMs()): void {
    this.messages.push({ dueMs: this.network.world.nowMs + delayMs, deliver });
    this.flow();
  }

  flow(): void {
    const { network, messages } = this;
    const { world } = network;
    const [next] = messages;
    if (!next || this.isMoving || !network.reaches(this.from, this.to)) return;
    this.isMoving = true;
    // Those that were held up set off in any order.
    const delayMs = next.dueMs < world.nowMs ? world.dice.between(0, 20) : next.dueMs - world.nowMs;
    world.after(delayMs, this.receiver, () => {
      this.isMoving = false;
      if (!network.reaches(this.from, this.to)) return;
      messages.shift();
      next.deliver();
      this.flow();
    });
  }

  private delayMs(): number {
    const { world, weather } = this.network;
    if (!world.dice.chance(weather.late)) return world.dice.between(1, 6);
    world.count('late message');
    return world.dice.spread(30, 25_000);
  }
}
