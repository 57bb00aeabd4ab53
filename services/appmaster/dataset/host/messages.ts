/** What passes between a driver and its program's process, and between an executor and its thread. */
import type { ShuffleBlock } from '../../../../client';
import type { TaskEnding } from '../../tasks';
import type { JobFailure } from '../dag/types';

/** A stage with no function in it, so that its tasks can be made while the program is busy. */
export interface StageData {
  readonly key: string;
  readonly name: string;
  readonly taskCount: number;
  /** Places in the list that holds this stage, all before its own. */
  readonly parents: readonly number[];
  readonly description: readonly Uint8Array[];
  /** By partition, for those that have one. */
  readonly inputs: ReadonlyMap<number, Uint8Array>;
  readonly mayHaveEffects: boolean;
}

export type FromProgram =
  /** The last stage gives the results. */
  | {
      readonly kind: 'run';
      readonly jobId: number;
      readonly stages: readonly StageData[];
      readonly partitions: readonly number[];
    }
  | { readonly kind: 'remove at end'; readonly folder: string }
  | { readonly kind: 'cancel'; readonly jobId: number }
  /** It is about to exit, and has said more on its stderr. */
  | { readonly kind: 'failed'; readonly summary: string };

export type ToProgram =
  | {
      readonly kind: 'result';
      readonly jobId: number;
      readonly partition: number;
      readonly value: Uint8Array;
    }
  | { readonly kind: 'end'; readonly jobId: number; readonly failure: JobFailure | undefined };

export type ToThread =
  | { readonly kind: 'describe'; readonly setId: number; readonly description: Uint8Array }
  | { readonly kind: 'forget'; readonly setId: number }
  | {
      readonly kind: 'run';
      readonly setId: number;
      readonly launchId: string;
      readonly payload: Uint8Array;
    }
  | { readonly kind: 'abort' }
  /** A string says why there are no bytes. */
  | { readonly kind: 'fetched'; readonly fetchId: number; readonly result: Uint8Array | string };

export type FromThread =
  /** The module has loaded, or has failed to. */
  | { readonly kind: 'ready' }
  | { readonly kind: 'ended'; readonly ending: TaskEnding }
  /** Something was thrown outside any task's own promise, so the thread is not to be used again. */
  | { readonly kind: 'broken'; readonly ending: TaskEnding }
  | {
      readonly kind: 'fetch';
      readonly fetchId: number;
      readonly nodeId: string;
      readonly blocks: readonly ShuffleBlock[];
    };

/** A view is posted with all of the memory behind it, so it is first cut to size. */
export function exactly(bytes: Uint8Array): Uint8Array {
  return bytes.byteLength === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
}
