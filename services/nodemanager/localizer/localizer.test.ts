import { appendFileSync, chmodSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HeddleError } from '../../../lib/errors';
import { until } from '../testing/support';
import { read, Scene } from './testing/scene';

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

  test('R24: killing the container that began a download strands no other', async () => {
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
  test.each([
    ['PUBLIC', 1, 1],
    ['PRIVATE', 2, 2],
    ['APPLICATION', 3, 2],
  ] as const)(
    'a %s file has %i copies, and %i once an application ends',
    async (visibility, before, after) => {
      const scene = new Scene();
      const file = scene.upload('shared', { visibility });
      const owners = [{}, {}, { applicationId: 'next' }, { applicationId: 'hers', user: 'grace' }];
      for (const owner of owners) await scene.get(file, owner);
      expect(scene.requests).toHaveLength(before);
      scene.localizer.removeApplication('first');
      expect(await scene.cached()).toHaveLength(after);
    },
  );

  test('a restart keeps whole copies, and removes the rest', async () => {
    const scene = new Scene();
    const [kept, spoilt] = [scene.upload('kept'), scene.upload('spoilt')];
    await scene.get(kept);
    await scene.get(scene.upload('brief', { visibility: 'APPLICATION' }));
    const work = await scene.fetch('a', [spoilt]);
    writeFileSync(join(scene.cache, 'partial'), 'par');
    writeFileSync(join(scene.cache, 'partial.json'), '{"form');
    await scene.restart();
    expect(await scene.cached()).toHaveLength(2);
    chmodSync(join(work, 'file'), 0o644);
    expect([await scene.get(kept), await scene.get(spoilt)]).toEqual(['kept', 'spoilt']);
    expect(scene.requests.slice(3).map(({ url }) => url)).toEqual([spoilt.url]);
  });

  test('copies from before the machine last started are not trusted', async () => {
    const scene = new Scene();
    await scene.get(scene.upload('unflushed'));
    const record = join(scene.cache, `${(await scene.cached())[0]}.json`);
    writeFileSync(record, JSON.stringify({ ...JSON.parse(read(record)), bootId: 'earlier' }));
    await scene.restart();
    await scene.cached();
    expect(readdirSync(scene.cache)).toEqual([]);
  });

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

  test('on a full disk it drops every copy that is not in use', async () => {
    const scene = new Scene();
    for (const letter of 'ab') await scene.fetch(letter, [scene.upload(letter)]);
    scene.localizer.release('b');
    scene.localizer.dropUnused();
    expect(await scene.cached()).toHaveLength(1);
    const before = scene.requests.length;
    await scene.fetch('c', [scene.upload('a')]);
    expect(scene.requests).toHaveLength(before);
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
