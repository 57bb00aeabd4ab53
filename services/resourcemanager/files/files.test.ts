import { createHash } from 'node:crypto';
import {
  appendFileSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { LIMITS } from '../../../lib/limits';
import { FileStore } from './file-store';
import { encodeFrame, JOURNAL_HEADER } from './journal-format';
import { Journals } from './journals';

const APP = 'application_1_0001';
let root: string;
let files: FileStore;
beforeEach(async () => {
  root = mkdtempSync(join(tmpdir(), 'heddle-files-'));
  files = new FileStore(root);
  await files.open(() => true);
});
afterEach(() => rmSync(root, { recursive: true }));

describe('files', () => {
  const url = `heddle:sha256:${createHash('sha256').update('hello').digest('hex')}`;
  const chunks = (...texts: string[]) => Readable.from(texts.map((text) => Buffer.from(text)));

  test("an upload is its owner's alone, and reads from any offset", async () => {
    await expect(files.write({ user: '../a' }, url, chunks('he', 'llo'))).resolves.toBe(5);
    expect(String(await buffer(files.read({ user: '../a' }, url, 3)))).toBe('lo');
    await expect(files.sizeOf({ user: '../A' }, url)).resolves.toBeUndefined();
  });

  describe('collecting', () => {
    const { signal } = new AbortController();
    const upload = async (user: string, usedMs: number) => {
      await files.write({ user }, url, chunks('hello'));
      const folder = createHash('sha256').update(user).digest('hex').slice(0, 32);
      utimesSync(join(root, 'users', folder, url.slice(-64)), usedMs / 1000, usedMs / 1000);
    };

    test('takes what is unused, but for a user whose clock stands earlier', async () => {
      for (const user of ['idle', 'busy', 'busy since later']) await upload(user, 2000);
      await upload('recent', 4000);
      const earlier = new Map([
        ['busy', 1000],
        ['busy since later', 3000],
      ]);
      expect(await files.collect(4000, earlier, signal)).toBe(2);
      const sizes = ['idle', 'busy', 'busy since later', 'recent'].map((user) =>
        files.sizeOf({ user }, url),
      );
      expect(await Promise.all(sizes)).toEqual([undefined, 5, undefined, 5]);
    });

    test('never takes a file that has just been found', async () => {
      for (let turns = 0; turns < 20; turns++) {
        await upload('ada', 1000);
        const collected = files.collect(2000, new Map(), signal);
        for (let turn = 0; turn < turns; turn++) await stat(root);
        const found = await files.sizeOf({ user: 'ada' }, url);
        expect(await collected).toBe(found === undefined ? 1 : 0);
      }
    });
  });

  test('an upload that does not match its name leaves nothing', async () => {
    await expect(files.write({ user: 'a' }, url, chunks('he'))).rejects.toThrow(
      'does not match its checksum',
    );
    await expect(files.write({ user: 'a' }, 'heddle:sha256:../x', chunks())).rejects.toMatchObject({
      reason: 'INVALID_REQUEST',
    });
    expect(readdirSync(root, { recursive: true }).sort()).toEqual(['applications', 'incoming']);
  });

  test('opening removes the files of applications that are gone, and no others', async () => {
    for (const applicationId of [APP, 'application_1_0002'])
      await files.write({ applicationId }, url, chunks('hello'));
    await files.open((id) => id === APP);
    expect(readdirSync(join(root, 'applications'))).toEqual([APP]);
  });
});

describe('journals', () => {
  const append = (journals, offset, ...texts: string[]) =>
    journals.append(
      APP,
      offset,
      texts.map((text) => Buffer.from(text)),
      () => undefined,
    );
  const path = () => join(files.applicationFolder(APP), 'journal');

  async function read(journals: Journals, offset = 0) {
    const texts: string[] = [];
    for await (const { entries } of journals.read(APP, offset, await journals.end(APP)))
      texts.push(...entries.map(String));
    return texts;
  }

  test('entries of any size come back in order, from any returned offset, after a restart', async () => {
    const large = 'x'.repeat(LIMITS.chunkBytes * 2);
    const journals = new Journals(files);
    expect(await read(journals)).toEqual([]);
    const middle = await append(journals, 0, 'a', '');
    await append(journals, await append(journals, middle, large), 'z');
    expect(await read(new Journals(files))).toEqual(['a', '', large, 'z']);
    expect(await read(journals, middle)).toEqual([large, 'z']);
    for (const offset of [1, -1, 1e9])
      await expect(read(journals, offset)).rejects.toMatchObject({ reason: 'WRONG_OFFSET' });
  });

  test('a repeated append adds nothing, and another at the same offset is refused', async () => {
    const end = await append(new Journals(files), 0, 'a');
    const journals = new Journals(files);
    await expect(append(journals, 0, 'a')).resolves.toBe(end);
    await expect(append(journals, 0, 'b')).rejects.toMatchObject({ reason: 'WRONG_OFFSET' });
    await expect(
      append(journals, end, 'x'.repeat(LIMITS.journalAppendBytes)),
    ).rejects.toMatchObject({ reason: 'TOO_LARGE' });
    expect(await read(journals)).toEqual(['a']);
  });

  test('a writer deposed while its append waited adds nothing', async () => {
    const journals = new Journals(files);
    const deposed = () => {
      throw new Error('deposed');
    };
    await expect(journals.append(APP, 0, [Buffer.from('a')], deposed)).rejects.toThrow('deposed');
    expect(await read(journals)).toEqual([]);
  });

  test('an append torn at any byte is dropped whole, and can be made again', async () => {
    const end = await append(new Journals(files), 0, 'a');
    const intact = readFileSync(path());
    const frame = encodeFrame([Buffer.from('b'), Buffer.from('c')]);
    for (const tail of [
      ...Array.from(frame, (_, cut) => frame.subarray(0, cut)),
      Buffer.alloc(frame.length),
    ]) {
      writeFileSync(path(), intact);
      appendFileSync(path(), tail);
      const journals = new Journals(files);
      expect(await read(journals)).toEqual(['a']);
      await append(journals, end, 'b', 'c');
      expect(await read(new Journals(files))).toEqual(['a', 'b', 'c']);
    }
  });

  test('a damaged length is not taken for a torn append', async () => {
    const journals = new Journals(files);
    await append(journals, await append(journals, 0, 'first'), 'second');
    const damaged = readFileSync(path());
    damaged.writeUInt32BE(1000, JOURNAL_HEADER.length);
    writeFileSync(path(), damaged);
    await expect(read(new Journals(files))).rejects.toThrow('damaged at offset 0');
    expect(readFileSync(path())).toEqual(damaged);
  });

  test('damage before the end is reported, and nothing is cut off', async () => {
    const journals = new Journals(files);
    await append(journals, await append(journals, 0, 'first'), 'second');
    const damaged = Buffer.from(readFileSync(path(), 'latin1').replace('first', 'firsT'), 'latin1');
    writeFileSync(path(), damaged);
    await expect(read(new Journals(files))).rejects.toThrow('damaged at offset 0');
    expect(readFileSync(path())).toEqual(damaged);
  });

  test('damage that comes while it is in use is reported, with a command that mends it', async () => {
    const journals = new Journals(files);
    const end = await append(journals, 0, 'first');
    await append(journals, await append(journals, end, 'second'), 'third');
    writeFileSync(path(), readFileSync(path(), 'latin1').replace('second', 'seconD'), 'latin1');
    const length = JOURNAL_HEADER.length + end;
    for (const reader of [journals, journals, new Journals(files)])
      await expect(read(reader)).rejects.toThrow(`truncate -s ${length} ${path()}`);
    truncateSync(path(), length);
    await append(journals, end, 'again');
    expect(await read(journals)).toEqual(['first', 'again']);
  });

  test.each([
    ['', /damaged at offset 0.*: rm /],
    ['heddle-journal 2\n', /later release/],
  ])('one that starts with %j is refused', async (text, message) => {
    await append(new Journals(files), 0, 'first');
    writeFileSync(path(), text);
    await expect(read(new Journals(files))).rejects.toThrow(message);
  });
});
