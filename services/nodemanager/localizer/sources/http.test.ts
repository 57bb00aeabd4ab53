import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { until, urlOf } from '../../testing/support';
import { read, Scene } from '../testing/scene';
import { AddressGuard, isForbiddenAddress } from './addresses';

const servers: Server[] = [];
afterEach(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

async function serve(answer: RequestListener) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    answer(request, response);
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}`, port, requests };
}

const sha256Of = (text: string) => urlOf(text).slice(-64);
const yearOf = (year: number) => new Date(Date.UTC(year, 0)).toUTCString();

describe('a source that may change', () => {
  test('one download serves all who wait, and a tag confirms it until it changes', async () => {
    let [content, downloads] = ['one', 0];
    const { url, requests } = await serve(({ headers }, response) => {
      const etag = `"${content}"`;
      if (headers['if-none-match'] === etag) return void response.writeHead(304).end();
      downloads++;
      response.writeHead(200, { etag }).end(content);
    });
    const scene = new Scene();
    const all = await Promise.all(Array.from({ length: 20 }, () => scene.get({ url })));
    expect([new Set(all), downloads, requests.length]).toEqual([new Set(['one']), 1, 1]);
    await scene.restart();
    expect([await scene.get({ url }), downloads]).toEqual(['one', 1]);
    content = 'two';
    expect(await scene.get({ url })).toBe('two');
    expect(await scene.cached()).toHaveLength(1);
  });

  test.each<[string, (turn: number) => Record<string, string>]>([
    ['nothing to tell by', () => ({})],
    ['a weak tag', () => ({ etag: 'W/"same"' })],
    ['an older date', (turn) => ({ 'last-modified': yearOf(2020 - turn) })],
    [
      'one date, of that very second',
      () => ({ 'last-modified': yearOf(2020), date: yearOf(2020) }),
    ],
  ])('a change shows with %s', async (_, headersOf) => {
    let turn = 0;
    const { url } = await serve((__, response) => {
      response.writeHead(200, headersOf(++turn)).end(String(turn));
    });
    const scene = new Scene();
    expect([await scene.get({ url }), await scene.get({ url })]).toEqual(['1', '2']);
  });

  test('with an unchanged date, the body is not waited for', async () => {
    const { url, requests } = await serve((_, response) => {
      response.writeHead(200, { 'last-modified': yearOf(2020) }).write('same');
      if (requests.length === 1) response.end();
    });
    const scene = new Scene();
    expect([await scene.get({ url }), await scene.get({ url })]).toEqual(['same', 'same']);
    await until(() => requests[1]!.socket.destroyed);
  });

  test('a redirect that has moved is followed, though the tags are alike', async () => {
    let latest = '/1';
    const { url } = await serve((request, response) => {
      if (request.url === '/') response.writeHead(302, { location: latest }).end();
      else if (request.headers['if-none-match']) response.writeHead(304).end();
      else response.writeHead(200, { etag: '"same"' }).end(request.url);
    });
    const scene = new Scene();
    expect(await scene.get({ url })).toBe('/1');
    latest = '/2';
    expect(await scene.get({ url })).toBe('/2');
  });

  test('whoever comes during a download gets what the source has by then', async () => {
    let finish: (() => void) | undefined;
    const { url } = await serve((_, response) => {
      if (finish) return void response.writeHead(200, { etag: '"new"' }).end('new');
      response.writeHead(200, { etag: '"old"' }).write('o');
      finish = () => response.end('ld');
    });
    const scene = new Scene();
    const first = scene.get({ url });
    await until(() => finish !== undefined);
    const second = scene.get({ url });
    finish!();
    await first;
    expect(await second).toBe('new');
  });

  test('a checksum is verified, and then spares asking again', async () => {
    const { url, requests } = await serve((_, response) => response.end('right'));
    const scene = new Scene();
    await expect(scene.get({ url, sha256: sha256Of('other') })).rejects.toThrow(
      `its SHA-256 is ${sha256Of('right')}, not ${sha256Of('other')}`,
    );
    expect(await scene.cached()).toEqual([]);
    const pinned = { url, sha256: sha256Of('right').toUpperCase() };
    expect([await scene.get(pinned), await scene.get(pinned)]).toEqual(['right', 'right']);
    expect(requests).toHaveLength(2);
  });
});

test('R24: a waiter gets the file though the container that began its download is killed', async () => {
  let finish: (() => void) | undefined;
  const { url, requests } = await serve((_, response) => {
    response.write('wan');
    finish = () => response.end('ted');
  });
  const scene = new Scene();
  const [files, stop] = [[{ name: 'file', url }], new AbortController()];
  const [killed, other] = [scene.fetch('a', files, {}, stop), scene.fetch('b', files)];
  await until(() => finish !== undefined);
  stop.abort();
  await expect(killed).rejects.toMatchObject({ reason: 'CANCELLED' });
  scene.localizer.release('a');
  finish!();
  expect([read(await other, 'file'), requests.length]).toEqual(['wanted', 1]);
});

test.each<[string, RequestListener]>([
  ['the server answered 404 Not Found', (_, response) => response.writeHead(404, 'secret').end()],
  ['the server answered 304 Not Modified', (_, response) => response.writeHead(304).end()],
  ['connection reset by peer', ({ socket }) => socket.destroy()],
  [
    'the transfer broke off after 0 of 9 bytes: connection reset by peer',
    ({ socket }) => socket.end('HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n'),
  ],
  [
    'it is larger than the limit of 17179869184 bytes',
    (_, response) => response.writeHead(200, { 'content-length': 2 ** 40 }).write('a'),
  ],
  [
    'it redirects more than 10 times',
    (_, response) => response.writeHead(302, { location: '/secret' }).end(),
  ],
  [
    'it redirects to something other than an http: or https: URL',
    (_, response) => response.writeHead(302, { location: 'file:///secret' }).end(),
  ],
])('a failure says "%s", tells no secret and leaves nothing', async (cause, answer) => {
  const { url, requests } = await serve(answer);
  const scene = new Scene();
  const secretUrl = `${url.replace('//', '//ada:secret@')}/secret?key=secret`;
  await expect(scene.get({ url: secretUrl })).rejects.toMatchObject({
    message: `Cannot fetch the file "file" from ${url}: ${cause}.`,
  });
  expect(await scene.cached()).toEqual([]);
  await until(() => requests.every(({ socket }) => socket.destroyed));
});

test.each<[string, RequestListener]>([
  ['before', () => undefined],
  ['after', (_, response) => response.write('abc')],
])('a server that stalls %s its answer begins is given up', async (_, answer) => {
  const { url, requests } = await serve(answer);
  const scene = new Scene(Infinity, { stallMs: 100 });
  await expect(scene.get({ url })).rejects.toThrow('nothing came for 0.1 s');
  expect(await scene.cached()).toEqual([]);
  await until(() => requests.every(({ socket }) => socket.destroyed));
});

test('a password follows a redirect within its server, and to no other', async () => {
  const other = await serve((_, response) => response.end('here'));
  const { url, requests } = await serve((request, response) => {
    response.writeHead(307, { location: request.url === '/' ? `${url}/on` : other.url }).end();
  });
  expect(await new Scene().get({ url: url.replace('//', '//ada:pass@') })).toBe('here');
  const basic = `Basic ${btoa('ada:pass')}`;
  const sent = [...requests, ...other.requests].map(({ headers }) => headers.authorization);
  expect(sent).toEqual([basic, basic, undefined]);
});

describe('forbidden addresses', () => {
  test.each([
    ...['169.254.169.254', '169.254.0.1', '100.100.100.200', '168.63.129.16', '192.0.0.192'],
    ...['fe80::1', 'fe80::1%eth0', 'fd00:ec2::254', '::ffff:169.254.169.254', '::ffff:a9fe:a9fe'],
    '64:ff9b::a9fe:a9fe',
  ])('%s is one', (address) => expect(isForbiddenAddress(address)).toBe(true));

  test.each(['127.0.0.1', '10.0.0.1', '169.255.0.1', '::1', 'fd12::1', '::ffff:10.0.0.1'])(
    '%s is not',
    (address) => expect(isForbiddenAddress(address)).toBe(false),
  );

  test.each(['2852039166', '0xa9.254.43518', '[::ffff:169.254.169.254]'])(
    'the host %s is one in disguise',
    (host) => {
      expect(() => new AddressGuard().checkLiteral(new URL(`http://${host}`))).toThrow(
        'link-local',
      );
    },
  );

  // A loopback address plays the forbidden one, so that even a broken guard dials nothing else.
  const guard = new AddressGuard(
    (address) => address === '127.0.0.2',
    (host) => {
      const addresses = host === 'good.test' ? ['127.0.0.1'] : ['127.0.0.1', '127.0.0.2'];
      return Promise.resolve(addresses.map((address) => ({ address, family: 4 })));
    },
  );

  test.each(['127.0.0.2', 'mixed.test'])('%s is refused, even after a redirect', async (host) => {
    const { port, requests } = await serve((_, response) => {
      response.writeHead(302, { location: `http://${host}:${port}` }).end();
    });
    const scene = new Scene(Infinity, { guard });
    for (const first of [host, 'good.test']) {
      await expect(scene.get({ url: `http://${first}:${port}` })).rejects.toThrow(
        /127\.0\.0\.2\)? is a link-local or metadata address/,
      );
    }
    expect(requests.map(({ headers }) => headers.host)).toEqual([`good.test:${port}`]);
  });

  test.each(['127.0.0.2', 'mixed.test'])('%s is refused as an S3 endpoint', async (host) => {
    const { port, requests } = await serve((_, response) => response.end());
    const s3 = { endpoint: `http://${host}:${port}`, accessKeyId: 'id', secretAccessKey: 'key' };
    await expect(
      new Scene(Infinity, { guard }).get({ url: 's3://bucket/key', s3 }),
    ).rejects.toThrow('is a link-local or metadata address');
    expect(requests).toEqual([]);
  });
});

test('without access of its own or of the node, an s3: URL is refused', async () => {
  await expect(new Scene().get({ url: 's3://bucket/key' })).rejects.toThrow(
    'from "s3://bucket/key": this node has no access to S3',
  );
});
