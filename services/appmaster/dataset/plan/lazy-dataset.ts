/** The object behind `Dataset`. It checks its arguments and adds to a plan; nothing runs here. */
import { LIMITS } from '../../../../lib/limits';
import type { PartitionOptions, PipeOptions, SortOptions } from '../dataset';
import { show } from '../values/encoder';
import { checkFunction, checkOptions, checkPartitions, checkPath, misuse } from '../values/misuse';
import { addNode, HANDLE, handleOf, perform } from './calls';
import type { Combine, Handle, MapPartitions, Operation, PlanNode, Transform } from './nodes';

function partitionsOf(options: PartitionOptions, method: string, more = {}): number | undefined {
  checkOptions(options, method, { partitions: 'number', ...more });
  checkPartitions(options.partitions, method, LIMITS.shufflePartitions);
  return options.partitions;
}

function isWord(value: unknown): boolean {
  return typeof value === 'string' && !value.includes('\0');
}

export class LazyDataset {
  constructor(private readonly handle: Handle) {}

  get [HANDLE](): Handle {
    return this.handle;
  }

  map(apply: Transform): LazyDataset {
    return this.add({ kind: 'map', apply });
  }

  flatMap(apply: Transform): LazyDataset {
    return this.add({ kind: 'flatMap', apply });
  }

  filter(apply: Transform): LazyDataset {
    return this.add({ kind: 'filter', apply });
  }

  mapPartitions(apply: MapPartitions['apply']): LazyDataset {
    return this.add({ kind: 'mapPartitions', apply });
  }

  pipe(command: string | readonly string[], options: PipeOptions = {}): LazyDataset {
    const words: readonly unknown[] = Array.isArray(command) ? command : [command];
    if (!words[0] || !words.every(isWord)) {
      throw misuse(`pipe takes a shell command or an array of words, not ${show(command)}.`);
    }
    checkOptions(options, 'pipe', { env: 'object' });
    const env = { ...options.env };
    if (!Object.entries(env).flat().every(isWord)) {
      throw misuse(`The env of pipe must hold strings, not ${show(env)}.`);
    }
    return this.add({ kind: 'pipe', command: command.slice(), env });
  }

  reduceByKey(apply: Combine, options: PartitionOptions = {}): LazyDataset {
    const partitions = partitionsOf(options, 'reduceByKey');
    return this.add({ kind: 'reduceByKey', apply, partitions });
  }

  groupByKey(options: PartitionOptions = {}): LazyDataset {
    return this.add({ kind: 'groupByKey', partitions: partitionsOf(options, 'groupByKey') });
  }

  join(other: unknown, options: PartitionOptions = {}): LazyDataset {
    const node = handleOf(other)?.node;
    if (node === undefined) throw misuse(`join takes a dataset, not ${show(other)}.`);
    return this.add({ kind: 'join', partitions: partitionsOf(options, 'join') }, node);
  }

  distinct(options: PartitionOptions = {}): LazyDataset {
    return this.add({ kind: 'distinct', partitions: partitionsOf(options, 'distinct') });
  }

  sortBy(apply: Transform, options: SortOptions = {}): LazyDataset {
    checkFunction(apply, 'sortBy');
    if (apply.length > 1) {
      throw misuse('sortBy takes a function from one record to its key, not a comparison of two.');
    }
    const partitions = partitionsOf(options, 'sortBy', { descending: 'boolean' });
    return this.add({ kind: 'sortBy', apply, partitions, descending: options.descending ?? false });
  }

  count(): Promise<unknown> {
    return perform(this.handle, { kind: 'count' });
  }

  reduce(combine: Combine, ...more: unknown[]): Promise<unknown> {
    checkFunction(combine, 'reduce');
    if (more.length > 0) throw misuse('reduce takes no initial value. Combine it with the result.');
    return perform(this.handle, { kind: 'reduce', combine });
  }

  take(count: number): Promise<unknown> {
    if (!Number.isSafeInteger(count) || count < 0) {
      throw misuse(`take needs a whole number of records, not ${show(count)}.`);
    }
    return perform(this.handle, { kind: 'take', count });
  }

  collect(): Promise<unknown> {
    return perform(this.handle, { kind: 'collect' });
  }

  async *[Symbol.asyncIterator](): AsyncGenerator {
    const batches = await perform(this.handle, { kind: 'for await' });
    for await (const batch of batches as AsyncIterable<Iterable<unknown>>) {
      for (const record of batch) yield record;
    }
  }

  saveAsTextFile(folder: string): Promise<unknown> {
    checkPath(folder, 'saveAsTextFile');
    return perform(this.handle, { kind: 'saveAsTextFile', folder });
  }

  private add(operation: Operation, ...others: PlanNode[]): LazyDataset {
    if ('apply' in operation) checkFunction(operation.apply, operation.kind);
    const node = addNode(operation, [this.handle.node, ...others]);
    return new LazyDataset({ node, origin: undefined });
  }
}
