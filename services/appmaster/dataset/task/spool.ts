/**
 * How `for await` brings any number of records to the driver. A map stage computes them once and
 * leaves them on the nodes, as a shuffle with one reduce partition. Then one task after another
 * fetches a page: a range of that partition's bytes.
 */
import { HeddleError } from '../../../../lib/errors';
import { LIMITS } from '../../../../lib/limits';
import type { Block, MapResult, PageDescription, PageResult, Payload } from '../plan/messages';
import { FRAME_HEADER_BYTES } from '../shuffle/block-store';
import { fetchBytes } from '../shuffle/fetch';
import { Encoder } from '../values/encoder';
import { drain, type Flow } from './flow';
import { BATCH_BYTES, type Task } from './task';

export async function writeSpool(flow: Flow, task: Task): Promise<MapResult> {
  const encoder = new Encoder();
  let size = 0;
  let output: { file: number; name: string } | undefined;
  const seal = (): void => {
    const { length, written } = encoder;
    written.writeUInt32LE(length - FRAME_HEADER_BYTES);
    output ??= task.createFile('shuffle');
    task.append(output.file, written);
    size += length;
    encoder.length = 0;
  };
  await drain(flow, task, (record) => {
    encoder.length ||= FRAME_HEADER_BYTES;
    encoder.write(record);
    if (encoder.length > LIMITS.datasetResultBytes) {
      throw new HeddleError(
        'TOO_LARGE',
        `for await would bring a record of about ${Math.ceil(encoder.length / 1024 ** 2)} MB into ` +
          `the driver, and the limit is ${LIMITS.datasetResultBytes / 1024 ** 2} MB. Split it with flatMap.`,
      );
    }
    if (encoder.length >= BATCH_BYTES) seal();
  });
  if (encoder.length > 0) seal();
  if (output !== undefined) task.keepFile(output.file);
  return [output?.name ?? '', [size]];
}

export async function readPage(
  { spoolKey, start, end }: PageDescription,
  { blocks: [blocks = []] }: Payload,
  task: Task,
): Promise<PageResult> {
  const ranges: Block[] = [];
  let total = 0;
  for (const [location, name, offset, length, mapPartition] of blocks) {
    const [from, to] = [Math.max(0, start - total), Math.min(length, end - total)];
    if (from < to) ranges.push([location, name, offset + from, to - from, mapPartition]);
    total += length;
  }
  const pieces: Buffer[] = [];
  for await (const piece of fetchBytes(ranges, spoolKey, task)) pieces.push(piece);
  return [total, Buffer.concat(pieces)];
}
