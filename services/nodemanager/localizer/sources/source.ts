/** What the places that files come from have in common. */
import { HeddleError } from '../../../../lib/errors';

export interface Content {
  /** Differs whenever the content does. Undefined if the source cannot promise that. */
  readonly version: string | undefined;
  readonly size: number | undefined;
  /** It throws if the transfer is cut short. */
  readonly chunks: AsyncIterable<Uint8Array>;
}

export interface OpenOptions {
  /** That of the node's copy, if it has one. */
  readonly knownVersion: string | undefined;
  /** It always aborts in the end, which is when a source lets go of what it holds. */
  readonly signal: AbortSignal;
}

export type Opened = Content | 'unchanged';

/** `cause` completes "Cannot fetch the file …: ", and holds no secret. */
export function cannotFetch(cause: string): HeddleError {
  return new HeddleError('BAD_FILE', cause);
}
