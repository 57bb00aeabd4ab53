import { once } from 'node:events';
import { existsSync, readdirSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { HeddleClient } from '../client';
import { tarOf, zipOf } from '../services/nodemanager/localizer/testing/archives';
import { urlOf } from '../services/nodemanager/testing/support';
import { scratchFile, useCluster, waitFor } from './support';

const cluster = useCluster({ nodes: 1 });

const members = [
  { path: 'bin/tool', content: '#!/bin/sh\necho "tool $*"\n', mode: 0o755 },
  { path: 'latest', link: 'bin/tool' },
];
const server = createServer(({ url }, response) => {
  if (url?.startsWith('/tools.tgz')) response.end(gzipSync(tarOf(...members)));
  else response.writeHead(403).end();
});
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => server.close());
const origin = () => `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

test.each([
  ['a command', []],
  ['an array', ['--array', '1-1']],
  ['a gang', ['--replicas', '1']],
])('%s gets archives and URLs', async (_, flags) => {
  const sha256 = urlOf('staged').slice(-64);
  const result = await cluster.heddle([
    ...['run', ...flags, '--archive', `${scratchFile('any name', zipOf(...members))}#zip`],
    ...['--archive', `${origin()}/tools.tgz?key=secret`],
    ...['--file', `file://${scratchFile('data', 'staged')}#in/data#sha256=${sha256}`],
    ...['--', 'sh', '-c', 'zip/latest $(tools.tgz/latest $(cat in/data))'],
  ]);
  expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining('tool tool staged') });
});

test('a job whose URL fails says why, and nobody repeats its secrets', async () => {
  const flags = ['--array', '1-1'];
  const url = `${origin().replace('//', '//ada:s3cret@')}/s3cret?key=s3cret#data`;
  const { status, stderr } = await cluster.heddle(['run', ...flags, '--file', url, '--', 'true']);
  expect(status).not.toBe(0);
  expect(stderr).toContain(`from ${origin()}: the server answered 403 Forbidden`);
  expect(stderr + cluster.log('node-1') + cluster.log('resourcemanager')).not.toContain('s3cret');
});

test('unused uploads are collected, but not those that a live application may want', async () => {
  const client = await HeddleClient.connect({ cluster: cluster.clientFile });
  try {
    const users = join(cluster.dataDir('resourcemanager'), 'files', 'users');
    const upload = async (content: string, usedMs: number) => {
      const url = await client.files.uploadBytes(content);
      const path = join(users, readdirSync(users)[0]!, url.slice(-64));
      utimesSync(path, usedMs / 1000, usedMs / 1000);
      return path;
    };
    const id = await client.submit({ kind: 'UNMANAGED' });
    const edgeMs = (await client.getReport(id)).submitTimeMs - 7 * 24 * 3600 * 1000;
    const paths = [await upload('expired', edgeMs - 10), await upload('expires', edgeMs + 10)];
    await cluster.restartDaemon('resourcemanager', 'SIGTERM');
    await waitFor(() => cluster.log('resourcemanager').includes('Removed unused'), 'a collection');
    expect(paths.map((path) => existsSync(path))).toEqual([false, true]);
    await client.kill(id);
  } finally {
    client.close();
  }
});
