import {
  appendFileSync,
  chmodSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { cancelled } from '../../../lib/async';
import { HeddleError } from '../../../lib/errors';
import { SILENT_LOGGER } from '../../../lib/logger';
import type { LocalResource } from '../../../lib/protocol/launch-context';
import { Background } from '../background';
import { until, urlOf, useScratch } from '../testing/support';
import type { FileSource } from './download';
import { Localizer } from './localizer';

const scratch = useScratch();

type Request = Parameters<FileSource>[0];

class Scene {
  readonly cache = scratch();
  readonly background = new Background(SILENT_LOGGER);
  readonly files = new Map<string, Buffer>();
  readonly requests: Request[] = [];
  readonly localizer: Localizer;
  /** Runs after the first byte of each transfer. */
  midway: (request: Request, signal: AbortSignal) => unknown = () => undefined;

  constructor(limitBytes = Infinity) {
    this.localizer = new Localizer(this.cache, limitBytes, this.serve.bind(this), this.background);
  }

  upload(content: string | Buffer, fields: Partial<LocalResource> = {}): LocalResource {
    this.files.set(urlOf(content), Buffer.from(content));
    return { name: 'file', url: urlOf(content), ...fields };
  }

  /** Holds transfers midway until the returned function is called. */
  pause() {
    let isOpen = false;
    this.midway = async (_, signal) => {
      await until(() => isOpen || signal.aborted);
      if (signal.aborted) throw cancelled();
    };
    return () => (isOpen = true);
  }

  async fetch(
    containerId: string,
    resources: LocalResource[],
    owner = {},
    stop = new AbortController(),
  ) {
    const work = scratch();
    const whose = { containerId, applicationId: 'first', user: 'ada', ...owner };
    await this.localizer.localize(whose, resources, work, stop.signal);
    return work;
  }

  async cached() {
    await this.background.settle();
    return readdirSync(this.cache);
  }

  private async *serve(request: Request, signal: AbortSignal) {
    this.requests.push(request);
    const rest = this.files.get(request.url)!.subarray(request.offset);
    yield rest.subarray(0, 1);
    await this.midway(request, signal);
    yield rest.subarray(1);
  }
}

const read = (...path: string[]) => readFileSync(join(...path), 'utf8');

type Member = { path: string; content?: string; mode?: number; link?: string; hardLink?: string };

function tarOf(...members: Member[]): Buffer {
  const blocks = members.flatMap(({ path, content = '', mode = 0o644, link, hardLink }) => {
    const plain = path.endsWith('/') ? 'Directory' : 'File';
    const type = link ? 'SymbolicLink' : hardLink ? 'Link' : plain;
    const size = content.length;
    const header = new Header({ path, type, mode, size, linkpath: link ?? hardLink });
    header.encode();
    return [header.block!, Buffer.from(content), Buffer.alloc(-size & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

describe('downloads', () => {
  test("a user's containers share one download and one read-only copy", async () => {
    const scene = new Scene();
    const file = scene.upload('shared', { name: 'in/data.txt' });
    const works = await Promise.all(['a', 'b', 'c'].map((id) => scene.fetch(id, [file])));
    const stats = works.map((work) => statSync(join(work, file.name)));
    expect(read(works[2]!, file.name)).toBe('shared');
    expect(new Set(stats.map(({ ino }) => ino)).size).toBe(1);
    expect(stats[0]!.mode & 0o777).toBe(0o444);
    expect(scene.requests).toHaveLength(1);
    await scene.fetch('d', [file], { user: 'grace' });
    expect(scene.requests).toHaveLength(2);
  });

  test('an interrupted transfer resumes where it stopped', async () => {
    const scene = new Scene();
    scene.midway = ({ offset }) => {
      if (offset < 2) throw new HeddleError('UNAVAILABLE', 'The RM has gone.');
    };
    expect(read(await scene.fetch('a', [scene.upload('resumed')]), 'file')).toBe('resumed');
    expect(scene.requests.map(({ offset }) => offset)).toEqual([0, 1, 2]);
  });

  test('a wrong checksum fails every waiter, leaves nothing, and is not remembered', async () => {
    const scene = new Scene();
    const file = scene.upload('right');
    scene.files.set(file.url, Buffer.from('wrong'));
    const outcomes = await Promise.allSettled(['a', 'b'].map((id) => scene.fetch(id, [file])));
    const reason = { message: expect.stringMatching(/^Cannot fetch the file "file": .* checksum/) };
    expect(outcomes).toMatchObject([{ reason }, { reason }]);
    expect(await scene.cached()).toEqual([]);
    expect(read(await scene.fetch('c', [scene.upload('right')]), 'file')).toBe('right');
  });

  test('killing the container that began a download strands no other', async () => {
    const scene = new Scene();
    const resume = scene.pause();
    const file = scene.upload('wanted');
    const stop = new AbortController();
    const [killed, other] = [scene.fetch('a', [file], {}, stop), scene.fetch('b', [file])];
    await until(() => scene.requests.length > 0);
    stop.abort();
    await expect(killed).rejects.toMatchObject({ reason: 'CANCELLED' });
    scene.localizer.release('a');
    resume();
    expect(read(await other, 'file')).toBe('wanted');
    expect(scene.requests).toHaveLength(1);
  });

  test('a download that nobody waits for any more ends, and leaves nothing', async () => {
    const scene = new Scene();
    scene.pause();
    const stop = new AbortController();
    const killed = scene.fetch('a', [scene.upload('unwanted')], {}, stop);
    await until(() => scene.requests.length > 0);
    stop.abort();
    await expect(killed).rejects.toMatchObject({ reason: 'CANCELLED' });
    scene.localizer.release('a');
    expect(await scene.cached()).toEqual([]);
  });

  test("one application's refusal does not fail another that waits for the file", async () => {
    const scene = new Scene();
    scene.midway = ({ applicationId }) => {
      if (applicationId === 'first') throw new HeddleError('NOT_FOUND', 'It has ended.');
    };
    const file = scene.upload('wanted');
    const fetches = [scene.fetch('a', [file]), scene.fetch('b', [file], { applicationId: 'next' })];
    const outcomes = await Promise.allSettled(fetches);
    expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
  });
});

describe('the cache', () => {
  test('over its cap it drops the least recently used, but nothing in use', async () => {
    const scene = new Scene(350_000);
    const use = async (letter: string, keep = false) => {
      const before = scene.requests.length;
      await scene.fetch(letter, [scene.upload(letter.repeat(100_000))]);
      if (!keep) scene.localizer.release(letter);
      return scene.requests.length > before ? 'fetched' : 'cached';
    };
    await use('a', true);
    for (const letter of 'bcbd') await use(letter);
    expect(await scene.cached()).toHaveLength(3);
    expect([await use('a'), await use('b'), await use('c')]).toEqual([
      'cached',
      'cached',
      'fetched',
    ]);
  });

  test('a copy that a program has written to is fetched again', async () => {
    const scene = new Scene();
    const file = scene.upload('clean');
    const spoilt = join(await scene.fetch('a', [file]), 'file');
    chmodSync(spoilt, 0o644);
    appendFileSync(spoilt, ' no more');
    chmodSync(spoilt, 0o444);
    expect(read(await scene.fetch('b', [file]), 'file')).toBe('clean');
    expect(await scene.cached()).toHaveLength(1);
  });
});

describe('archives', () => {
  const project = tarOf(
    { path: 'bin/', mode: 0o555 },
    { path: 'bin/run', content: 'program', mode: 0o4755 },
    { path: 'data/é 1.txt', content: 'data' },
    { path: 'bin/latest', link: '../data/é 1.txt' },
    { path: 'again', hardLink: 'bin/run' },
  );

  test.each([
    ['tar', project],
    ['tar.gz', gzipSync(project)],
  ])('a %s becomes folders of its own around shared files', async (_, bytes) => {
    const scene = new Scene();
    const archive = scene.upload(bytes, { name: 'project', type: 'ARCHIVE' });
    const first = join(await scene.fetch('a', [archive]), 'project');
    expect([read(first, 'bin/latest'), read(first, 'again')]).toEqual(['data', 'program']);
    expect(readlinkSync(join(first, 'bin/latest'))).toBe('../data/é 1.txt');
    expect(statSync(join(first, 'bin/run')).mode & 0o7777).toBe(0o555);
    writeFileSync(join(first, 'bin/built'), '');
    const second = join(await scene.fetch('b', [archive]), 'project');
    expect(readdirSync(join(second, 'bin')).sort()).toEqual(['latest', 'run']);
    expect(scene.requests).toHaveLength(1);
  });

  test('a link may lead to, or through, another link', async () => {
    const scene = new Scene();
    const bytes = tarOf(
      { path: './lib/z.so.1.2', content: 'library' },
      { path: './lib/z.so.1', link: 'z.so.1.2' },
      { path: './lib64', link: 'lib' },
      { path: './lib/z.so', link: 'z.so.1' },
      { path: './other/z', link: '../lib64/z.so' },
    );
    const work = await scene.fetch('a', [scene.upload(bytes, { type: 'ARCHIVE' })]);
    expect(read(work, 'file/other/z')).toBe('library');
  });

  test('a link that leads outside is named, with its target', async () => {
    const scene = new Scene();
    const target = join(scratch(), 'python3');
    const bytes = tarOf({ path: 'venv/bin/python', link: target });
    await expect(scene.fetch('a', [scene.upload(bytes, { type: 'ARCHIVE' })])).rejects.toThrow(
      `the link "venv/bin/python" leads outside its folder, to "${target}"`,
    );
  });

  test.each([
    ['tar', tarOf()],
    ['tar.gz', gzipSync(tarOf())],
  ])('an empty %s is an empty folder', async (_, bytes) => {
    const scene = new Scene();
    const work = await scene.fetch('a', [scene.upload(bytes, { type: 'ARCHIVE' })]);
    expect(readdirSync(join(work, 'file'))).toEqual([]);
  });

  test.each<[string, (outside: string) => Buffer]>([
    ['a path that climbs out', () => tarOf({ path: '../escaped', content: 'x' })],
    ['an absolute path', (outside) => tarOf({ path: `${outside}/escaped`, content: 'x' })],
    ['a link that climbs out', () => tarOf({ path: 'up', link: '..' })],
    ['an absolute link', (outside) => tarOf({ path: 'out', link: outside }, { path: 'out/x' })],
    ['a link whose name climbs out', () => tarOf({ path: '../escaped', link: 'x' })],
    ['a link with an absolute name', (outside) => tarOf({ path: `${outside}/x`, link: 'y' })],
    [
      'a link inside a link',
      (outside) => tarOf({ path: 'out', link: outside }, { path: 'out/x', link: 'y' }),
    ],
    [
      'a link inside a harmless link',
      () => tarOf({ path: 'a/b', link: '..' }, { path: 'a/b/c', link: '../x' }),
    ],
    ['a hard link that climbs out', () => tarOf({ path: 'x', hardLink: '../x' })],
    ['two links that lead out', () => tarOf({ path: 'b', link: 'a/..' }, { path: 'a', link: '.' })],
    ['text', () => Buffer.from('not an archive\n'.repeat(100))],
    ['nothing at all', () => Buffer.alloc(0)],
    ['a cut tar', () => tarOf({ path: 'big', content: 'x'.repeat(5000) }).subarray(0, 2000)],
    ['a cut tar.gz', () => gzipSync(project).subarray(0, 100)],
  ])('one with %s is refused, and leaves nothing', async (_, make) => {
    const scene = new Scene();
    const outside = scratch();
    const archive = scene.upload(make(outside), { type: 'ARCHIVE' });
    await expect(scene.fetch('a', [archive])).rejects.toThrow(
      /"file": the archive cannot be unpacked/,
    );
    expect([await scene.cached(), readdirSync(outside)]).toEqual([[], []]);
  });
});
