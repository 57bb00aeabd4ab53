/** What descriptions and payloads hold. */
import type { Recipe } from './recipe';

/** A key, and the map partition that held it: so a run of equal keys can be cut between two. */
export type Bound = readonly [key: unknown, mapPartition: number];

/** What a stage does with its records. `consumer` is the position of the shuffle's node. */
export type Sink =
  | {
      readonly kind: 'shuffle';
      readonly consumer: number;
      readonly partitions: number;
      readonly bounds: readonly Bound[];
    }
  | { readonly kind: 'sample'; readonly consumer: number; readonly size: number }
  | { readonly kind: 'count' }
  | { readonly kind: 'collect' }
  | { readonly kind: 'spool' }
  | { readonly kind: 'take'; readonly count: number }
  | { readonly kind: 'reduce'; readonly exportName: string }
  | { readonly kind: 'saveAsTextFile'; readonly folder: string; readonly target: string };

export interface Description {
  readonly recipe: Recipe;
  /** The position of the node whose records go to the sink. */
  readonly last: number;
  readonly taskCount: number;
  readonly parentKeys: readonly string[];
  readonly sink: Sink;
}

/** Of a stage that runs none of the plan, and only passes on what a spool stage wrote. */
export interface PageDescription {
  readonly spoolKey: string;
  readonly start: number;
  readonly end: number;
}

export type Block = readonly [
  location: string,
  name: string,
  offset: number,
  length: number,
  mapPartition: number,
];

/** The lines of a file that start from `start` up to `end`. */
export interface Piece {
  /** Relative for a shipped file, else absolute. */
  readonly path: string;
  readonly start: number;
  readonly end: number;
  readonly size: number;
  /** Unknown for a shipped file: each node's copy has its own. */
  readonly modifiedMs: number | undefined;
}

export interface Payload {
  readonly partition: number;
  readonly pieces: readonly Piece[];
  /** For each parent, its blocks that are not empty, in the order of its partitions. */
  readonly blocks: readonly (readonly Block[])[];
}

export type MapResult = readonly [name: string, sizes: readonly number[]];
export type PageResult = readonly [spoolBytes: number, page: Uint8Array];
export type SampleResult = readonly [recordCount: number, keys: readonly unknown[]];
/** The records are encoded one after another. */
export type RecordsResult = readonly [recordCount: number, records: Uint8Array];
