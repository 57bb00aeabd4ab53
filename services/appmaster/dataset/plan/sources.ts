/** Where datasets come from. */
import { types } from 'node:util';
import { LIMITS } from '../../../../lib/limits';
import type { Dataset, Inferred, PartitionOptions, TextFileOptions } from '../dataset';
import { Encoder, show } from '../values/encoder';
import { checkOptions, checkPartitions, checkPath, isIterable, misuse } from '../values/misuse';
import { addNode, invoke, state } from './calls';
import { LazyDataset } from './lazy-dataset';
import type { Call, Parallelize, TextFile } from './nodes';

/** Types end here: the engine treats all records alike. */
function typed<T>(dataset: LazyDataset): Dataset<T> {
  return dataset as unknown as Dataset<T>;
}

function call<T>(definition: Call['definition'], build: unknown, args: unknown[]): Dataset<T> {
  const handle = invoke(definition, build as (...args: unknown[]) => unknown, args);
  return typed(new LazyDataset(handle));
}

function source<T>(operation: Parallelize | TextFile): Dataset<T> {
  checkPartitions(operation.partitions, operation.kind, LIMITS.datasetPartitions);
  return typed(new LazyDataset({ node: addNode(operation, []), origin: undefined }));
}

/**
 * Marks a function that builds a dataset. Export the result by name: each executor loads the
 * program and calls that export with the same arguments, which are plain data or other datasets.
 */
export function define<Args extends unknown[], T>(
  build: (...args: Args) => Dataset<T>,
): (...args: Args) => Dataset<T> {
  if (typeof build !== 'function' || types.isAsyncFunction(build)) {
    throw misuse(`define takes a function that is not async, not ${show(build)}.`);
  }
  const definition = (...args: Args): Dataset<T> => call(definition, build, args);
  return definition;
}

/** The items of an array or another iterable, in order. */
export function parallelize<T extends Inferred>(
  items: Iterable<T> & object,
  options?: PartitionOptions,
): Dataset<T>;
export function parallelize<T>(items: Iterable<T> & object, options?: PartitionOptions): Dataset<T>;
export function parallelize<T>(items: Iterable<T>, options: PartitionOptions = {}): Dataset<T> {
  if (!isIterable(items)) throw misuse(`parallelize takes an array, not ${show(items)}.`);
  checkOptions(options, 'parallelize', { partitions: 'number' });
  if (state.call === undefined) return call('parallelize', parallelize, [[...items], options]);
  const encoder = new Encoder();
  const offsets = [0];
  for (const item of items) {
    encoder.write(item);
    if (offsets.push(encoder.length) > LIMITS.datasetItems + 1) {
      throw misuse(
        `parallelize takes at most ${LIMITS.datasetItems} items, since every executor holds them ` +
          'all. Start from fewer, and expand them with flatMap.',
      );
    }
  }
  const { partitions } = options;
  return source({ kind: 'parallelize', items: encoder.written, offsets, partitions });
}

/** The lines of files, of all files in folders, or of those that match patterns. Reads gzip too. */
export function textFile(
  paths: string | readonly string[],
  options: TextFileOptions = {},
): Dataset<string> {
  const patterns = [paths].flat();
  if (patterns.length === 0) throw misuse('textFile was given no path.');
  for (const pattern of patterns) checkPath(pattern, 'textFile');
  checkOptions(options, 'textFile', { partitions: 'number', replaceInvalid: 'boolean' });
  if (state.call === undefined) return call('textFile', textFile, [patterns, options]);
  const { partitions, replaceInvalid = false } = options;
  return source({ kind: 'textFile', patterns, partitions, replaceInvalid });
}
