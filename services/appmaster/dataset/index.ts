/** `heddle/dataset`. */
export type {
  Dataset,
  Pairs,
  PartitionOptions,
  PipeOptions,
  SortKey,
  SortOptions,
  TextFileOptions,
} from './dataset';
export { define, parallelize, textFile } from './plan/sources';
