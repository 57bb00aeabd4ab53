import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  renameSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../../../lib/limits';
import { useScratch } from '../testing/support';
import { containerId } from '../testing/tokens';
import { ContainerLogs } from './container-logs';

const scratch = useScratch();
const id = containerId(1);
let root: string;
let logs: ContainerLogs;

beforeEach(() => {
  root = scratch();
  logs = new ContainerLogs(root);
  return logs.begin(id);
});

const pathOf = (name: string) => join(root, id, name);

function open(name: string, fields = {}, signal = new AbortController().signal) {
  return logs.read({ containerId: id, name, offset: 0, follow: false, ...fields }, signal);
}

async function chunksOf(reader: AsyncIterable<Buffer | string>) {
  const chunks: string[] = [];
  for await (const chunk of reader) chunks.push(chunk.toString());
  return chunks;
}

test('a log is read from an offset, in bounded pieces', async () => {
  const piece = 'x'.repeat(LIMITS.chunkBytes);
  writeFileSync(pathOf('stdout'), `skip${piece}end`);
  expect(await chunksOf(open('stdout', { offset: 4 }))).toEqual([piece, 'end']);
  expect(await chunksOf(open('stdout', { offset: 2 ** 40 }))).toEqual([]);
});

test('a follower waits for the file, gets each write, and ends after the last', async () => {
  const reader = open('later.log', { follow: true });
  for (const text of ['one', 'two']) {
    const next = reader.next();
    appendFileSync(pathOf('later.log'), text);
    expect(String((await next).value)).toBe(text);
  }
  const rest = chunksOf(reader);
  appendFileSync(pathOf('later.log'), 'last');
  await logs.end(id);
  expect(await rest).toEqual(['last']);
});

test('a follower ends when its caller goes, or the file never comes', async () => {
  const caller = new AbortController();
  const left = chunksOf(open('stdout', { follow: true }, caller.signal));
  const waiting = chunksOf(open('never', { follow: true })).catch((error: unknown) => error);
  caller.abort();
  expect(await left).toEqual([]);
  await logs.end(id);
  expect(await waiting).toMatchObject({ reason: 'NOT_FOUND' });
});

test('only regular files directly in the folder are logs', async () => {
  const secret = join(scratch(), 'secret');
  writeFileSync(secret, 'secret');
  writeFileSync(pathOf('app.log'), 'four');
  symlinkSync(secret, pathOf('link'));
  mkdirSync(pathOf('folder'));
  execFileSync('mkfifo', [pathOf('pipe')]);
  expect(await logs.list(id)).toEqual([
    { name: 'app.log', size: 4 },
    { name: 'stderr', size: 0 },
    { name: 'stdout', size: 0 },
  ]);
  for (const name of ['link', 'folder', 'pipe']) {
    await expect(chunksOf(open(name))).rejects.toMatchObject({ reason: 'NOT_FOUND' });
  }
  for (const name of ['', '..', '../x', secret, 'a\0b', 'x'.repeat(256)]) {
    await expect(chunksOf(open(name))).rejects.toMatchObject({ reason: 'INVALID_REQUEST' });
  }
});

test('a folder that has been swapped for a link is not followed', async () => {
  renameSync(join(root, id), join(root, 'elsewhere'));
  symlinkSync('elsewhere', join(root, id));
  await expect(chunksOf(open('stdout'))).rejects.toMatchObject({ reason: 'CONTAINER_NOT_FOUND' });
  await expect(logs.list('elsewhere')).rejects.toMatchObject({ reason: 'INVALID_REQUEST' });
});

test("a folder's idle time counts from the container's end, or from its last reader's", async () => {
  const isIdle = async () => (await logs.unusedForMs(id)) > 3_600_000;
  writeFileSync(pathOf('stdout'), 'text');
  utimesSync(join(root, id), 0, 0);
  expect(await chunksOf(logs.ended())).toEqual([]);
  await logs.end(id);
  expect(await chunksOf(logs.ended())).toEqual([id]);
  expect(await isIdle()).toBe(false);
  utimesSync(join(root, id), 0, 0);
  expect(await isIdle()).toBe(true);
  const reader = open('stdout');
  await reader.next();
  expect(await isIdle()).toBe(false);
  await chunksOf(reader);
  expect(await isIdle()).toBe(false);
});

test('removing a folder does not cut off its reader', async () => {
  const piece = 'x'.repeat(LIMITS.chunkBytes);
  writeFileSync(pathOf('stdout'), piece);
  const reader = open('stdout', { follow: true });
  await reader.next();
  appendFileSync(pathOf('stdout'), 'end');
  await logs.end(id);
  await logs.remove(id);
  expect(readdirSync(root)).toEqual([]);
  expect(await chunksOf(reader)).toEqual(['end']);
});
