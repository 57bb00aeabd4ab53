/** A plan is plain data, so the copy of the API in a program and the engine can share it. */

export type Transform = (record: unknown) => unknown;
export type Combine = (a: unknown, b: unknown) => unknown;

interface Partitioned {
  readonly partitions: number | undefined;
}

export interface Parallelize extends Partitioned {
  readonly kind: 'parallelize';
  /** Encoded, so that a task which changes its records leaves them whole for the next. */
  readonly items: Buffer;
  /** Where each item starts, and where the last one ends. */
  readonly offsets: readonly number[];
}

export interface TextFile extends Partitioned {
  readonly kind: 'textFile';
  readonly patterns: readonly string[];
  readonly replaceInvalid: boolean;
}

export interface Step {
  readonly kind: 'map' | 'flatMap' | 'filter';
  readonly apply: Transform;
}

export interface MapPartitions {
  readonly kind: 'mapPartitions';
  readonly apply: (records: AsyncIterable<unknown>, partition: number) => unknown;
}

export interface Pipe {
  readonly kind: 'pipe';
  readonly command: string | readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export interface SortBy extends Partitioned {
  readonly kind: 'sortBy';
  readonly apply: Transform;
  readonly descending: boolean;
}

export type Shuffle =
  | SortBy
  | (Partitioned & { readonly kind: 'reduceByKey'; readonly apply: Combine })
  | (Partitioned & { readonly kind: 'distinct' | 'groupByKey' | 'join' });

export type Narrow = Step | MapPartitions | Pipe;
export type Operation = Parallelize | TextFile | Narrow | Shuffle;

export interface PlanNode {
  readonly operation: Operation;
  readonly inputs: readonly PlanNode[];
  /** The call that made it, as its `ordinal`th node or inner call. */
  readonly call: Call;
  readonly ordinal: number;
}

/** What a dataset object holds. */
export interface Handle {
  readonly node: PlanNode;
  /** The call that returned it; none for a dataset in the middle of a definition. */
  readonly origin: Call | undefined;
}

export type Argument = { readonly bytes: Uint8Array } | { readonly dataset: Handle };

/** One call of a definition. */
export interface Call {
  /** What `define` returned, or the name of a source that was called outside any definition. */
  readonly definition: object | 'parallelize' | 'textFile';
  /** As they were at the call. Those of an inner call need not be data, and are then unknown. */
  readonly args: readonly Argument[] | undefined;
  readonly outer: Call | undefined;
  readonly ordinal: number;
  made: number;
}

export type Action =
  | { readonly kind: 'count' }
  | { readonly kind: 'collect' }
  | { readonly kind: 'for await' }
  | { readonly kind: 'take'; readonly count: number }
  | { readonly kind: 'reduce'; readonly combine: Combine }
  | { readonly kind: 'saveAsTextFile'; readonly folder: string };

export function isNarrow(operation: Operation): operation is Narrow {
  return ['map', 'flatMap', 'filter', 'mapPartitions', 'pipe'].includes(operation.kind);
}

/** The part of a plan that one task runs: a source or a shuffle, and what follows up to `last`. */
export function chainOf(last: PlanNode): { head: PlanNode; narrow: Narrow[] } {
  const narrow: Narrow[] = [];
  let head = last;
  while (isNarrow(head.operation) && head.inputs[0] !== undefined) {
    narrow.push(head.operation);
    head = head.inputs[0];
  }
  return { head, narrow: narrow.reverse() };
}
