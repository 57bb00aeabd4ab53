/** The driver's side of `for await`: see task/spool.ts. */
import { HeddleError } from '../../../../lib/errors';
import type { PageDescription, PageResult } from '../plan/messages';
import type { DriverBackend, Stage } from '../seam';
import { bodiesOf } from '../shuffle/fetch';
import { decode, Decoder } from '../values/decoder';
import { encode } from '../values/encoder';

const PAGE_BYTES = 2 * 1024 * 1024;

async function fetchPage(backend: DriverBackend, spool: Stage, start: number): Promise<PageResult> {
  const page: PageDescription = { spoolKey: spool.key, start, end: start + PAGE_BYTES };
  const stage: Stage = {
    key: `${spool.key}:${start}`,
    name: 'for await',
    taskCount: 1,
    parents: [spool],
    description: [encode(page)],
    mayHaveEffects: false,
    inputOf: () => undefined,
  };
  let result: unknown;
  await backend.run(stage, [0], (_, value) => (result = decode(value)));
  return result as PageResult;
}

async function* pagesOf(backend: DriverBackend, spool: Stage): AsyncGenerator<Buffer> {
  let firstTotal: number | undefined;
  for (let start = 0; firstTotal === undefined || start < firstTotal; start += PAGE_BYTES) {
    const [totalBytes, bytes] = await fetchPage(backend, spool, start);
    if (totalBytes !== (firstTotal ??= totalBytes)) {
      throw new HeddleError(
        'INVALID_REQUEST',
        'The records of a `for await` were lost and computed again, and came out different. ' +
          "Make the dataset's functions give the same result each time.",
      );
    }
    yield Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }
}

function* recordsOf(body: Uint8Array): Generator {
  for (const decoder = new Decoder(body); decoder.hasMore;) yield decoder.read();
}

export async function* readSpool(
  backend: DriverBackend,
  spool: Stage,
): AsyncGenerator<Iterable<unknown>> {
  for await (const body of bodiesOf(pagesOf(backend, spool))) yield recordsOf(body);
}
