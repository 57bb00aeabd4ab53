import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import type { PlacedBlock } from '../seam';
import { type BlockSources, readBlocks } from './block-reader';
import { Fetcher } from './fetcher';

const shuffleFolder = mkdtempSync(join(tmpdir(), 'heddle-blocks-'));
const file = randomBytes(2000);
writeFileSync(join(shuffleFolder, 'file'), file);
afterAll(() => rmSync(shuffleFolder, { recursive: true }));

const bytesOf = (blocks: readonly { offset: number; length: number }[]) =>
  Buffer.concat(blocks.map(({ offset, length }) => file.subarray(offset, offset + length)));
const on = (location: string, length = 10, offset = 0) => ({
  location,
  name: 'file',
  offset,
  length,
});

function network() {
  const calls: { nodeId: string; bytes: number }[] = [];
  const sources: BlockSources = {
    nodeId: 'own',
    shuffleFolder,
    fetch(nodeId, blocks) {
      calls.push({ nodeId, bytes: bytesOf(blocks).length });
      return nodeId === 'dead'
        ? Promise.reject(new Error('dead'))
        : Promise.resolve(bytesOf(blocks));
    },
  };
  return { calls, sources };
}

test('blocks come whole and in order, with no more fetched ahead than was allowed', async () => {
  const block = fc.record({
    location: fc.constantFrom('own', 'a', 'b'),
    name: fc.constant('file'),
    offset: fc.nat(1000),
    length: fc.integer({ min: 1, max: 1000 }),
  });
  const property = fc.asyncProperty(
    fc.array(block),
    fc.integer({ min: 50, max: 1000 }),
    async (blocks, third) => {
      const { calls, sources } = network();
      const reading = readBlocks(blocks, 3 * third, sources);
      let remoteBytesRead = 0;
      for (const each of blocks) {
        let bytes = Buffer.alloc(0);
        while (bytes.length < each.length) {
          const piece = (await reading.next()).value!;
          bytes = Buffer.concat([bytes, piece]);
          const askedFor = calls.reduce((sum, call) => sum + call.bytes, 0);
          expect(askedFor - remoteBytesRead).toBeLessThanOrEqual(3 * third);
          if (each.location !== 'own') remoteBytesRead += piece.length;
        }
        expect(bytes.equals(bytesOf([each]))).toBe(true);
      }
      expect((await reading.next()).done).toBe(true);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 40 });
});

test("small blocks share a call to their node, and a failure waits for its block's turn", async () => {
  const { calls, sources } = network();
  const blocks: PlacedBlock[] = ['a', 'own', 'a', 'dead', 'a'].map((location) => on(location));
  const reading = readBlocks(blocks, 2 ** 20, sources);
  for (let block = 0; block < 3; block++) expect((await reading.next()).value).toHaveLength(10);
  await expect(reading.next()).rejects.toThrow('dead');
  expect(calls).toEqual([
    { nodeId: 'a', bytes: 30 },
    { nodeId: 'dead', bytes: 10 },
  ]);
});

test('an own file that is cut short is an error', async () => {
  const reading = readBlocks([on('own', 10, file.length)], 100, network().sources);
  await expect(reading.next()).rejects.toThrow(/cut short/);
});

test('an executor makes eight calls at once, and a failed one gives its place up', async () => {
  let [open, most] = [0, 0];
  const fetcher = new Fetcher({
    async *readBlocks(nodeId, blocks) {
      most = Math.max(most, ++open);
      await setImmediate();
      open--;
      if (nodeId === 'dead') throw new Error('dead');
      for (const block of blocks) yield bytesOf([block]);
    },
  });
  const { signal } = new AbortController();
  const blocks = [on('a', 3), on('a', 4, 9)];
  const nodeIds = [...Array<string>(20).fill('dead'), 'a'];
  const results = await Promise.allSettled(nodeIds.map((id) => fetcher.fetch(id, blocks, signal)));
  expect(results.at(-1)).toEqual({ status: 'fulfilled', value: new Uint8Array(bytesOf(blocks)) });
  expect(most).toBe(8);
});
