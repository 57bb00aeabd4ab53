import type { Socket } from 'node:net';
import { withoutIpv4Mapping } from '../address';
import { hasReason, HeddleError } from '../errors';
import { LIMITS } from '../limits';
import type { Guard } from './guard';

const WINDOW_MS = 1000;

/** To the caller it is a passing outage, which it waits out. */
export class TooManyCalls extends HeddleError {
  constructor(message: string) {
    super('UNAVAILABLE', message);
  }
}

/**
 * Closes a connection whose calls keep being turned away at the door. A refusal costs as much as
 * a small call, and one connection can have a thousand under way; a new one waits to be accepted.
 */
export function hangUpOnFloods(sockets: Iterable<Socket>): Guard {
  const refusals = new Map<string, number>();
  let windowEndMs = 0;
  return {
    settle(call, failure) {
      const isAtDoor =
        !call.identity || failure instanceof TooManyCalls || hasReason(failure, 'WRONG_TOKEN_KIND');
      if (!isAtDoor) return;
      if (performance.now() >= windowEndMs) {
        refusals.clear();
        windowEndMs = performance.now() + WINDOW_MS;
      }
      const { peer } = call;
      const count = (refusals.get(peer) ?? 0) + 1;
      refusals.set(peer, count);
      if (count !== LIMITS.refusalsPerSecond) return;
      for (const socket of sockets) {
        const { remoteAddress = '', remotePort = 0 } = socket;
        if (`${withoutIpv4Mapping(remoteAddress)}:${remotePort}` === peer) socket.destroy();
      }
    },
  };
}
