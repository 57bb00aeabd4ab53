import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { LIMITS } from '../../../lib/limits';
import { FileStore } from './file-store';
import { Journals } from './journals';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

function heldMb() {
  // The second collection waits for the buffers that the first one found to be freed.
  collect();
  collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 2 ** 20;
}

test("a job's results are in memory neither once they are written, nor while they are read", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'heddle-journal-'));
  try {
    const journals = new Journals(new FileStore(folder));
    const beforeMb = heldMb();
    let end = 0;
    for (let append = 0; append < 50; append++) {
      const entries = Array.from({ length: 2000 }, () => Buffer.allocUnsafe(300).fill(append));
      end = await journals.append('app', end, entries, () => undefined);
    }
    let count = 0;
    let halfwayMb: number | undefined;
    for await (const { entries, nextOffset } of journals.read('app', 0, end)) {
      count += entries.length;
      expect(entries.length * 300).toBeLessThan(LIMITS.journalAppendBytes);
      if (nextOffset > end / 2) halfwayMb ??= heldMb();
    }
    expect(count).toBe(100_000);
    // The journal has 29 MB.
    expect(Math.max(halfwayMb!, heldMb()) - beforeMb).toBeLessThan(6);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
