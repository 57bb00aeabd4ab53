/** A new leader renames the shared file store. These pause the old one at its worst moments. */
import { createHash } from 'node:crypto';
import {
  closeSync,
  mkdtempSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  writeSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { FileStore } from './file-store';
import { encodeFrame } from './journal-format';
import { Journals } from './journals';

const APP = 'application_1_0001';
const URL = `heddle:sha256:${createHash('sha256').update('hello').digest('hex')}`;
const hello = () => Readable.from([Buffer.from('hello')]);
let shared: string;
let old: FileStore;

beforeEach(async () => {
  shared = mkdtempSync(join(tmpdir(), 'heddle-fencing-'));
  await new FileStore(join(shared, 'files-1')).open(() => true);
  old = new FileStore(join(shared, 'files-1'), true);
});
afterEach(() => rmSync(shared, { recursive: true }));

function takeOver() {
  renameSync(join(shared, 'files-1'), join(shared, 'files-2'));
  return new FileStore(join(shared, 'files-2'), true);
}

const append = (journals: Journals, offset: number, text: string, check: () => unknown = () => 0) =>
  journals.append(APP, offset, [Buffer.from(text)], check);

async function entriesIn(files: FileStore) {
  const journals = new Journals(files);
  const texts: string[] = [];
  for await (const { entries } of journals.read(APP, 0, await journals.end(APP)))
    texts.push(...entries.map(String));
  return texts;
}

test.each([[[]], [['first']]])(
  'an append after %j that was let through is refused',
  async (texts) => {
    const journals = new Journals(old);
    const end = texts[0] ? await append(journals, 0, texts[0]) : 0;
    let next!: FileStore;
    await expect(append(journals, end, 'late', () => (next = takeOver()))).rejects.toMatchObject({
      reason: 'UNAVAILABLE',
    });
    expect(await entriesIn(next)).toEqual(texts);
    expect(readdirSync(shared)).toEqual(['files-2']);
  },
);

test('what the old leader writes to a journal that it holds open is never seen', async () => {
  const end = await append(new Journals(old), 0, 'first');
  const held = openSync(join(old.applicationFolder(APP), 'journal'), 'a');
  const next = takeOver();
  const journals = new Journals(next);
  const later = await append(journals, end, 'second');
  writeSync(held, encodeFrame([Buffer.from('late')]));
  closeSync(held);
  await append(journals, later, 'third');
  expect(await entriesIn(next)).toEqual(['first', 'second', 'third']);
});

test('the old leader can neither remove nor add files', async () => {
  await old.write({ user: 'ada' }, URL, hello());
  await append(new Journals(old), 0, 'first');
  const next = takeOver();
  await old.removeApplication(APP);
  expect(await old.collect(Infinity, new Map(), new AbortController().signal)).toBe(0);
  await expect(old.open(() => false)).rejects.toMatchObject({ reason: 'UNAVAILABLE' });
  await expect(old.write({ user: 'bo' }, URL, hello())).rejects.toThrow();
  await expect(new Journals(old).end(APP)).rejects.toMatchObject({ reason: 'UNAVAILABLE' });
  await expect(old.sizeOf({ user: 'ada' }, URL)).rejects.toMatchObject({ reason: 'UNAVAILABLE' });
  expect(await next.sizeOf({ user: 'ada' }, URL)).toBe(5);
  expect(await entriesIn(next)).toEqual(['first']);
  expect(readdirSync(shared)).toEqual(['files-2']);
});

test('a read or a repeated append that finds the journal taken is sent to the new leader', async () => {
  const journals = new Journals(old);
  const end = await append(journals, 0, 'first');
  takeOver();
  await expect(append(journals, 0, 'first')).rejects.toMatchObject({ reason: 'UNAVAILABLE' });
  await expect(journals.read(APP, 0, end).next()).rejects.toMatchObject({ reason: 'UNAVAILABLE' });
});
