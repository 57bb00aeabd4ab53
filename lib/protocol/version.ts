/** Which releases work together. docs/upgrades.md has the table. */
import { HeddleError, quote } from '../errors';

/**
 * Raised by a release whose daemons send or expect something that the last release's do not know.
 * The code for the version before must then stay for as long as this is one above it.
 */
export const PROTOCOL_VERSION = 1;
export const PROTOCOL_HEADER = 'heddle-protocol';

/**
 * A caller that states no version, such as an AM in another language, is taken at its word. A
 * NodeManager also serves the next version: its RM, and the AMs of new clients, are upgraded first.
 */
export function checkProtocol(
  stated: string | undefined,
  daemon: 'ResourceManager' | 'NodeManager',
  own: number = PROTOCOL_VERSION,
): void {
  if (stated === undefined) return;
  if (!/^\d{1,9}$/.test(stated)) {
    const message = `${PROTOCOL_HEADER} must be a whole number, not ${quote(stated)}.`;
    throw new HeddleError('INVALID_REQUEST', message);
  }
  const theirs = Number(stated);
  const [oldest, newest] = [Math.max(own - 1, 1), daemon === 'NodeManager' ? own + 1 : own];
  if (theirs >= oldest && theirs <= newest) return;
  const served = oldest === newest ? String(own) : `${oldest} to ${newest}`;
  const remedy =
    theirs > newest
      ? `Upgrade the ${daemon} first, or use the release of Heddle that it runs.`
      : 'Upgrade the caller to the release of Heddle that the cluster runs.';
  throw new HeddleError(
    'WRONG_PROTOCOL',
    `The caller speaks protocol ${theirs}, and this ${daemon} serves ${served}. ${remedy}`,
  );
}
