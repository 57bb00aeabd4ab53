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

async function chunksOf(reader: AsyncIterable<Buffer>) {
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

test("retention counts from a container's end", async () => {
  const anHourAgoMs = Date.now() - 3_600_000;
  utimesSync(join(root, id), 0, 0);
  await logs.removeEndedBefore(anHourAgoMs);
  await logs.end(id);
  await logs.removeEndedBefore(anHourAgoMs);
  expect(readdirSync(root)).toEqual([id]);
  await logs.removeEndedBefore(Date.now() + 3_600_000);
  await expect(logs.list(id)).rejects.toThrow(/retention/);
});
