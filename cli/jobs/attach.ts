import type { HeddleClient } from '../../client';
import { say } from '../output';
import { follow, howToReturn } from './follow';
import { Interruption, statusOfSignal } from './interruption';

/** Returns the exit status. Whoever attaches is a visitor, so leaving kills nothing. */
export async function attach(client: HeddleClient, id: string): Promise<number> {
  const interruption = new Interruption();
  interruption.finish();
  const ending = await Promise.race([follow(client, id, { output: true }), interruption.happened]);
  if (typeof ending !== 'string') return ending.status;
  say(howToReturn(id));
  return statusOfSignal(ending);
}
