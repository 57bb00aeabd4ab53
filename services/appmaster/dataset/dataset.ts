/** The types of `heddle/dataset`. docs/datasets.md is their manual. */

export interface PartitionOptions {
  /** How many tasks share the result. The default follows the size of the input. */
  readonly partitions?: number | undefined;
}

export interface TextFileOptions extends PartitionOptions {
  /** Read bytes that are not text as U+FFFD. Default: they are an error. */
  readonly replaceInvalid?: boolean | undefined;
}

export interface SortOptions extends PartitionOptions {
  readonly descending?: boolean | undefined;
}

export interface PipeOptions {
  /** Added to the executor's variables. */
  readonly env?: Readonly<Record<string, string>> | undefined;
}

/** Arrays are ordered by their first item, then their second, and so on. */
export type SortKey =
  string | number | bigint | boolean | Date | null | undefined | readonly SortKey[];

/** Any record. The `[]` makes TypeScript infer `[word, 1]` as a pair, not as an array. */
export type Inferred = [] | object | string | number | bigint | boolean | null | undefined;

export type Pairs<Key, Value> = Dataset<readonly [Key, Value]>;

/**
 * Records in partitions, computed when an action asks for them. The methods that return a dataset
 * are called inside a definition; those that return a promise, outside.
 */
export interface Dataset<T> {
  map<U extends Inferred>(transform: (record: T) => U): Dataset<U>;
  map<U>(transform: (record: T) => U): Dataset<U>;
  flatMap<U extends Inferred>(expand: (record: T) => Iterable<U> & object): Dataset<U>;
  flatMap<U>(expand: (record: T) => Iterable<U> & object): Dataset<U>;
  filter<U extends T>(keep: (record: T) => record is U): Dataset<U>;
  filter(keep: (record: T) => unknown): Dataset<T>;
  /** Once for each partition. This is the one function that may be async. */
  mapPartitions<U>(
    transform: (
      records: AsyncIterable<T>,
      partition: number,
    ) => AsyncIterable<U> | Iterable<U> | Promise<AsyncIterable<U> | Iterable<U>>,
  ): Dataset<U>;
  /** Runs a command for each partition, with lines in and out. A string is run by `sh`. */
  pipe(command: string | readonly string[], options?: PipeOptions): Dataset<string>;

  /** `combine` must be associative. */
  reduceByKey<K, V>(
    this: Pairs<K, V>,
    combine: (a: V, b: V) => V,
    options?: PartitionOptions,
  ): Dataset<[K, V]>;
  groupByKey<K, V>(this: Pairs<K, V>, options?: PartitionOptions): Dataset<[K, V[]]>;
  /** An inner join. */
  join<K, V, W>(
    this: Pairs<K, V>,
    other: Pairs<K, W>,
    options?: PartitionOptions,
  ): Dataset<[K, [V, W]]>;
  distinct(options?: PartitionOptions): Dataset<T>;
  /** Records with equal keys keep their order. */
  sortBy(keyOf: (record: T) => SortKey, options?: SortOptions): Dataset<T>;

  count(): Promise<number>;
  /** `combine` must be associative, and a named export of the program: executors run it too. */
  reduce<U = T>(this: Dataset<U>, combine: (a: U, b: U) => U): Promise<U>;
  take(count: number): Promise<T[]>;
  collect(): Promise<T[]>;
  /** For `for await`: every record in order, however many, with only a few in memory at once. */
  [Symbol.asyncIterator](): AsyncIterator<T>;
  /** Makes a new folder with `part-00000`, `part-00001`, …, which appears whole or not at all. */
  saveAsTextFile(folder: string): Promise<void>;
}
