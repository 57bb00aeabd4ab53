/** Makes tasks from map output. It needs nothing of the program, so a driver can do it while that is busy. */
import type { MapStatus } from '../seam';
import { decode, Decoder } from '../values/decoder';
import { encode } from '../values/encoder';
import type { Block, Description, MapResult, PageDescription, Payload } from './messages';

/** A block's offset is a sum of sizes; one such sum is kept for each so many blocks. */
const SUM_EVERY = 64;

export function mapStatusOf(value: Uint8Array, location: string): MapStatus {
  const [name, sizes] = decode(value) as MapResult;
  return { location, name, sizes: Float64Array.from(sizes) };
}

const partialSums = new WeakMap<MapStatus['sizes'], number[]>();

function offsetOf({ sizes }: MapStatus, partition: number): number {
  let sums = partialSums.get(sizes);
  if (sums === undefined) {
    partialSums.set(sizes, (sums = []));
    for (let at = 0, sum = 0; at < sizes.length; sum += sizes[at++] ?? 0) {
      if (at % SUM_EVERY === 0) sums.push(sum);
    }
  }
  let offset = sums[Math.floor(partition / SUM_EVERY)] ?? 0;
  for (let at = partition - (partition % SUM_EVERY); at < partition; at++) offset += sizes[at] ?? 0;
  return offset;
}

function blocksOf(statuses: readonly MapStatus[], partition: number): Block[] {
  const blocks: Block[] = [];
  statuses.forEach((status, mapPartition) => {
    const length = status.sizes[partition] ?? 0;
    if (length === 0) return;
    blocks.push([status.location, status.name, offsetOf(status, partition), length, mapPartition]);
  });
  return blocks;
}

/** `input` is the stage's for this partition, and `parents` the status of every task of each parent. */
export function payloadOf(
  partition: number,
  input: Uint8Array | undefined,
  parents: readonly (readonly MapStatus[])[],
): Uint8Array {
  return encode([partition, input, parents.map((statuses) => blocksOf(statuses, partition))]);
}

export function readPayload(bytes: Uint8Array): Payload {
  const [partition, input, blocks] = decode(bytes) as [number, Uint8Array | undefined, Block[][]];
  return { partition, pieces: input ? (decode(input) as Payload['pieces']) : [], blocks };
}

export function readDescription(bytes: Uint8Array): Description | PageDescription {
  const decoder = new Decoder(bytes);
  const first = decoder.read();
  if (!decoder.hasMore) return first as PageDescription;
  const recipe = first as Description['recipe'];
  return { ...(decoder.read() as Omit<Description, 'recipe'>), recipe };
}
