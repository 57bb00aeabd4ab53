/** The map side of a shuffle: one file, with a block of frames for each reduce partition. */
import type { Bound, MapResult } from '../plan/messages';
import type { Shuffle } from '../plan/nodes';
import { drain, type Flow } from '../task/flow';
import type { Task } from '../task/task';
import { bucketOf, codeOf } from '../values/keys';
import { pairOf } from '../values/misuse';
import { BlockStore } from './block-store';
import { Combiner } from './combiner';
import { rangeOf, sortKeyOf } from './ranges';

/** More would save only a copy through the page cache. */
const MOST_BUFFERED_BYTES = 16 * 1024 * 1024;

interface Partitioning {
  readonly partitions: number;
  readonly bounds: readonly Bound[];
}

async function scatter(
  flow: Flow,
  shuffle: Shuffle,
  { partitions, bounds }: Partitioning,
  store: BlockStore,
  task: Task,
): Promise<void> {
  const { kind } = shuffle;
  const overflow = { store, buckets: partitions };
  if (kind === 'sortBy') {
    await drain(flow, task, (record) => {
      const key = sortKeyOf(shuffle, record);
      store.add(rangeOf(bounds, shuffle.descending, key, task.partition), key, record);
    });
  } else if (kind === 'reduceByKey') {
    const combiner = new Combiner(shuffle.apply, overflow, 0, task.shareBytes);
    await drain(flow, task, (record) => {
      const pair = pairOf(record, kind);
      combiner.add(pair[0], pair[1]);
    });
    combiner.finish();
  } else if (kind === 'distinct') {
    const combiner = new Combiner(() => undefined, overflow, 0, task.shareBytes);
    await drain(flow, task, (record) => combiner.add(record, undefined));
    combiner.finish();
  } else {
    await drain(flow, task, (record) => {
      const pair = pairOf(record, kind);
      const code = codeOf(pair[0]);
      store.add(bucketOf(code, partitions), code, pair[1]);
    });
  }
}

export async function writeShuffle(
  flow: Flow,
  shuffle: Shuffle,
  partitioning: Partitioning,
  task: Task,
): Promise<MapResult> {
  const { partitions } = partitioning;
  const store = new BlockStore(
    task,
    partitions,
    Math.min(MOST_BUFFERED_BYTES, task.shareBytes / 4),
  );
  await scatter(flow, shuffle, partitioning, store, task);
  let output: { file: number; name: string } | undefined;
  const sizes: number[] = [];
  for (let block = 0; block < partitions; block++) {
    let size = 0;
    for (const frame of store.framesOf(block)) {
      output ??= task.createFile('shuffle');
      task.append(output.file, frame);
      size += frame.length;
      await task.rest();
    }
    sizes.push(size);
  }
  if (output !== undefined) task.keepFile(output.file);
  return [output?.name ?? '', sizes];
}
