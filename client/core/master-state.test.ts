import fc from 'fast-check';
import { LIMITS } from '../../lib/limits';
import { encode } from '../../lib/rpc/definition';
import { allocateRequestToWire } from '../../lib/rpc/wire/application-master';
import { ApplicationMasterServiceDefinition } from '../rpc/services';
import { MasterState, type News } from './master-state';
import { canFill, type ContainerRequest, type PendingRequest } from './requests';
import { LARGEST_MB, ModelRm, NODES } from './testing/model-rm';

const resource = { memoryMb: 64, vcores: 1 };
const refusal = (reason: string) => expect.objectContaining({ reason });

function setUp() {
  const state = new MasterState();
  const rm = new ModelRm();
  const refused: PendingRequest[] = [];
  /** One Allocate. `during` runs while it is in flight, and `listener` on its reply. */
  function beat(hooks: { during?: () => void; listener?: (news: News) => void } = {}): News {
    const request = state.nextRequest();
    hooks.during?.();
    const response = rm.allocate(request);
    if (!response) {
      refused.push(...state.applyRefusal(request));
      return { matched: [], offered: [], kept: [], completed: [] };
    }
    const news = state.applyResponse(request, response);
    hooks.listener?.(news);
    state.releaseUnaccepted();
    return news;
  }
  function settle(once: () => unknown = beat) {
    once();
    for (let beats = 0; state.hasUnsent; beats++) {
      expect(beats).toBeLessThan(100);
      once();
    }
  }
  const ask = (request: Partial<ContainerRequest> = {}) =>
    state.asks.add({ resource, ...request }, 'sdk');
  return { state, rm, refused, beat, settle, ask };
}

describe('rows', () => {
  test.each([
    ['any node', { count: 3 }, ['* 3 relaxed']],
    ['a wanted host', { hosts: ['a', 'a'] }, ['* 1 relaxed', 'a 1 relaxed']],
    ['one host only', { hosts: ['a'], relaxLocality: false }, ['* 1 strict', 'a 1 relaxed']],
    ['one rack only', { racks: ['r1'], relaxLocality: false }, ['* 1 strict', '/r1 1 relaxed']],
    ['nothing', { count: 0 }, []],
  ])('for %s', (_, request, rows) => {
    const { state, ask } = setUp();
    ask(request);
    const sent = state.nextRequest().ask.map((row) => {
      return `${row.resourceName} ${row.numContainers} ${row.relaxLocality ? 'relaxed' : 'strict'}`;
    });
    expect(sent).toEqual(rows);
  });

  test('like requests share an ask; sizes, priorities, labels and modes do not', () => {
    const { state, ask } = setUp();
    ask();
    ask({ resource: { vcores: 1, gpu: 0, memoryMb: 64 } });
    ask({ resource: { memoryMb: 128, vcores: 1 } });
    ask({ priority: 1 });
    ask({ label: '' });
    ask({ label: 'gpu' });
    ask({ hosts: ['a'] });
    ask({ hosts: ['b'] });
    ask({ hosts: ['a'], relaxLocality: false });
    const totals = state.nextRequest().ask.filter((row) => row.resourceName === '*');
    expect(totals.map((row) => row.numContainers)).toEqual([2, 1, 1, 1, 1, 2, 1]);
    expect(totals.flatMap((row) => row.label ?? [])).toEqual(['', 'gpu']);
    expect(new Set(totals.map((row) => row.allocationRequestId)).size).toBe(7);
  });

  test.each([
    [{ count: -1 }, 'INVALID_REQUEST'],
    [{ count: 1.5 }, 'INVALID_REQUEST'],
    [{ priority: 2 ** 31 }, 'INVALID_REQUEST'],
    [{ relaxLocality: false }, 'INVALID_REQUEST'],
    [{ label: 'a||b' }, 'INVALID_REQUEST'],
    [{ hosts: ['*'] }, 'INVALID_REQUEST'],
    [{ hosts: [''] }, 'INVALID_REQUEST'],
    [{ hosts: ['/r1'] }, 'INVALID_REQUEST'],
    [{ resource: { memoryMb: NaN, vcores: 1 } }, 'INVALID_RESOURCE_REQUEST'],
    [{ resource: { memory: 64, vcores: 1 } as never }, 'INVALID_RESOURCE_REQUEST'],
  ])('%j is refused at once', (request, reason) => {
    const { state, ask } = setUp();
    expect(() => ask(request)).toThrow(refusal(reason));
    expect(state.hasUnsent).toBe(false);
  });

  test('a full table refuses more, and reaches the RM in messages that fit', () => {
    const { state, ask } = setUp();
    const host = (index: number) => String(index).padStart(LIMITS.nameLength, 'h');
    ask({ hosts: Array.from({ length: LIMITS.askRows - 1 }, (_, index) => host(index)) });
    expect(() => ask()).toThrow(refusal('TOO_LARGE'));
    const { requestType } = ApplicationMasterServiceDefinition.methods.allocate;
    const first = state.nextRequest();
    expect(encode(requestType, allocateRequestToWire(first)).length).toBeLessThan(
      LIMITS.requestBytes,
    );
    const sent = [...first.ask];
    while (state.hasUnsent) sent.push(...state.nextRequest().ask);
    expect(new Set(sent.map((row) => row.resourceName)).size).toBe(LIMITS.askRows);
  });
});

describe('grants', () => {
  test('demand falls with each grant, so replacing one container asks for one', () => {
    const { rm, settle, ask } = setUp();
    ask({ count: 3 });
    settle();
    const ids = [rm.grant(0), rm.grant(1), rm.grant(2)];
    settle();
    rm.complete(ids[0]!, 137);
    ask();
    settle();
    expect(rm.wanted()).toBe(1);
  });

  test('a distant grant does not take the request of a local one in the same reply', () => {
    const { rm, beat, ask } = setUp();
    const onA = ask({ hosts: ['a'] });
    const onZ = ask({ hosts: ['z'] });
    beat();
    rm.grant(2);
    rm.grant(0);
    const matches = beat().matched.map(({ container, requestId }) => [container.host, requestId]);
    expect(Object.fromEntries(matches)).toEqual({ a: onA, c: onZ });
  });

  test('a grant that crosses its cancellation is released', () => {
    const { state, rm, beat, settle, ask } = setUp();
    const request = ask();
    beat();
    rm.grant(0);
    state.asks.remove(request);
    expect(beat().matched).toEqual([]);
    expect(rm.held.size).toBe(1);
    settle();
    expect(rm.held.size).toBe(0);
  });

  test('a grant that ends before it arrives is asked for again', () => {
    const { rm, beat, settle, ask } = setUp();
    ask();
    beat();
    rm.complete(rm.grant(0)!, -100);
    expect(beat()).toEqual({ matched: [], offered: [], kept: [], completed: [] });
    settle();
    expect(rm.wanted()).toBe(1);
  });

  test('a listener may fill any request that the grant suits, once, and only in its turn', () => {
    const { state, rm, beat, settle } = setUp();
    const add = (request: object) => state.asks.add({ resource, ...request }, 'listener');
    const free = add({ count: 2 });
    const onA = add({ hosts: ['a'] });
    const onlyB = add({ hosts: ['b'], relaxLocality: false });
    const larger = add({ resource: { memoryMb: 128, vcores: 1 } });
    beat();
    const [kept, ignored] = [rm.grant(0)!, rm.grant(0)!];
    beat({
      listener: () => {
        for (const wrong of [onlyB, larger, 99]) {
          expect(() => state.accept(kept, wrong)).toThrow(refusal('INVALID_REQUEST'));
        }
        expect(state.accept(kept, onA)).toBe(onA);
        expect(() => state.accept(kept, free)).toThrow(refusal('INVALID_REQUEST'));
      },
    });
    expect(() => state.accept(ignored, free)).toThrow(refusal('INVALID_REQUEST'));
    settle();
    expect([...rm.held]).toEqual([kept]);
    expect([rm.wanted(), rm.wanted('a')]).toEqual([4, 0]);
  });

  test('a grant without vcores fills the request that it answers, but none with another label', () => {
    const { state, rm, beat, ask } = setUp();
    rm.countsVcores = false;
    const own = ask();
    const add = (request: object) => state.asks.add({ resource, ...request }, 'listener');
    const plain = add({});
    const others = [add({ label: 'gpu' }), add({ resource: { ...resource, vcores: 2 } })];
    beat();
    rm.grant(0);
    const offered = rm.grant(0)!;
    const { matched } = beat({
      listener: () => {
        for (const wrong of others) {
          expect(() => state.accept(offered, wrong)).toThrow(refusal('INVALID_REQUEST'));
        }
        expect(state.accept(offered, plain)).toBe(plain);
      },
    });
    expect(matched).toMatchObject([{ requestId: own, container: { resource: { vcores: 0 } } }]);
  });

  test('repeated releases and completions count once', () => {
    const { state, rm, beat, ask } = setUp();
    ask();
    beat();
    const id = rm.grant(0)!;
    beat();
    state.release(id);
    expect(beat({ during: () => state.release(id) }).completed).toMatchObject([
      { containerId: id, exitStatus: -100, released: true },
    ]);
    state.release(id);
    expect(state.hasUnsent).toBe(false);
    rm.complete(id);
    expect(beat().completed).toEqual([]);
  });
});

describe('a gang', () => {
  function setUpGang(onePerNode = false) {
    const parts = setUp();
    const requestId = parts.state.asks.addGang({ resource, count: 3, onePerNode });
    parts.beat();
    const grantAll = () => [0, 1, 2].map((node) => parts.rm.grant(node)!);
    const next = () => parts.beat().matched.map(({ container }) => container.id);
    const rows = () => [...parts.rm.rows.values()];
    return { ...parts, requestId, grantAll, next, rows };
  }

  test('has an ask of its own, even beside its like', () => {
    const { state, ask, settle, rows } = setUpGang(true);
    state.asks.addGang({ resource, count: 3, onePerNode: true });
    ask({ count: 3 });
    settle();
    expect(rows().map(({ numContainers, gang }) => [numContainers, gang])).toEqual([
      [3, { onePerNode: true }],
      [3, { onePerNode: true }],
      [3, undefined],
    ]);
  });

  test.each([
    [{ count: 0 }, 'INVALID_REQUEST'],
    [{ count: LIMITS.allocateBatch + 1 }, 'TOO_LARGE'],
    [{ count: 2, hosts: ['a'] }, 'INVALID_REQUEST'],
    [{ count: 2, racks: ['/r1'] }, 'INVALID_REQUEST'],
  ])('of %j is refused at once', (request, reason) => {
    expect(() => new MasterState().asks.addGang({ resource, ...request })).toThrow(refusal(reason));
  });

  test('that is split across replies is handed over whole, and asked for once', () => {
    const { state, rm, settle, grantAll, next } = setUpGang();
    rm.batch = 1;
    const members = grantAll();
    expect([next(), state.hasUnsent, next(), rm.wanted(), next()]).toEqual([
      [],
      true,
      [],
      0,
      members,
    ]);
    settle();
    expect([rm.wanted(), [...rm.held]]).toEqual([0, members]);
  });

  type Mishap = (parts: ReturnType<typeof setUpGang>, members: string[]) => void;
  test.each<[string, Mishap]>([
    ['a member that has come ends', ({ rm }, [first]) => rm.complete(first!, -100)],
    ['a member ends on its way', ({ rm }, [, second]) => rm.complete(second!, -100)],
    ['a member never comes', ({ rm }, [, , third]) => rm.drop(third!)],
    [
      'the RM restarts',
      ({ rm, state }) => {
        rm.restart();
        state.restart();
      },
    ],
  ])('is given back and asked for whole when %s', (_, mishap) => {
    const parts = setUpGang();
    const { rm, settle, grantAll, next, rows } = parts;
    rm.batch = 1;
    const members = grantAll();
    expect(next()).toEqual([]);
    mishap(parts, members);
    settle(() => expect(next()).toEqual([]));
    settle(() => expect(next()).toEqual([]));
    expect([...rm.held]).toEqual([]);
    expect(rows()).toMatchObject([{ numContainers: 3, gang: { onePerNode: false } }]);
    rm.batch = Infinity;
    const again = grantAll();
    expect(next()).toEqual(again);
  });

  test('that waits is sent whole to a restarted RM', () => {
    const { state, rm, settle, rows } = setUpGang(true);
    rm.restart();
    state.restart();
    settle();
    expect(rows()).toMatchObject([{ numContainers: 3, gang: { onePerNode: true } }]);
  });

  test.each([0, 1])('that is withdrawn after %d members have come keeps none', (come) => {
    const { state, rm, requestId, settle, grantAll, next } = setUpGang();
    grantAll();
    rm.batch = come;
    next();
    rm.batch = Infinity;
    state.asks.remove(requestId);
    settle(() => expect(next()).toEqual([]));
    expect([rm.wanted(), rm.held.size]).toEqual([0, 0]);
  });
});

test('a refused ask is singled out, and the rest of its call goes through', () => {
  const { state, rm, refused, settle, ask } = setUp();
  ask({ count: 2 });
  const huge = ask({ resource: { memoryMb: LARGEST_MB + 1, vcores: 1 } });
  ask({ priority: 1 });
  state.updateBlacklist(['c'], []);
  settle();
  expect(refused.map(({ id }) => id)).toEqual([huge]);
  expect(rm.wanted()).toBe(3);
  expect([...rm.blacklist]).toEqual(['c']);
});

describe('whatever happens, in flight or between calls', () => {
  const small = fc.nat(20);
  const locations = NODES.flatMap(({ host, nodeId }) => [host, nodeId]);
  const request = fc
    .record({
      count: fc.integer({ min: 1, max: 4 }),
      priority: fc.nat(1),
      resource: fc
        .constantFrom(64, 64, 64, 128, LARGEST_MB + 1)
        .map((memoryMb) => ({ memoryMb, vcores: 1 })),
      hosts: fc.subarray(locations, { maxLength: 2 }),
      racks: fc.subarray(['/r1', '/r2'], { maxLength: 1 }),
      relaxLocality: fc.boolean(),
    })
    .filter(({ relaxLocality, hosts, racks }) => relaxLocality || hosts.length + racks.length > 0);
  const change = fc.oneof(
    fc.record({ add: request, matcher: fc.constantFrom('sdk' as const, 'listener' as const) }),
    fc.record({ remove: small, count: fc.nat(3) }),
    { arbitrary: fc.record({ grant: fc.nat(2), choice: small }), weight: 4 },
    fc.record({ release: small }),
    fc.record({ complete: small }),
    fc.record({ exclude: fc.constantFrom('x', 'y'), on: fc.boolean() }),
  );
  type Change = typeof change extends fc.Arbitrary<infer Value> ? Value : never;
  const round = fc.record({
    before: fc.array(change),
    during: fc.array(change, { maxLength: 3 }),
    restart: fc.nat(5).map((roll) => roll === 0),
    choice: small,
  });

  function scenario() {
    const { state, rm, refused, beat, settle } = setUp();
    /** What the AM has asked for and not got, counted apart from the table. */
    const lacking = new Map<number, PendingRequest>();
    const kept = new Set<string>();
    const ended = new Set<string>();
    const excluded = new Set<string>();
    const pick = <Item>(items: Iterable<Item>, roll: number) => {
      const list = [...items];
      return list.length === 0 ? [] : [list[roll % list.length]!];
    };
    const lower = (id: number, by: number) => {
      const pending = lacking.get(id)!;
      if (pending.count > by) lacking.set(id, { ...pending, count: pending.count - by });
      else lacking.delete(id);
    };
    function apply(step: Change) {
      if ('add' in step) {
        const id = state.asks.add(step.add, step.matcher);
        lacking.set(id, { ...step.add, id });
      } else if ('remove' in step) {
        for (const id of pick(lacking.keys(), step.remove)) {
          state.asks.remove(id, step.count);
          lower(id, step.count);
        }
      } else if ('grant' in step) rm.grant(step.grant, step.choice);
      else if ('release' in step) {
        for (const id of pick(kept, step.release)) {
          state.release(id);
          kept.delete(id);
        }
      } else if ('complete' in step) {
        for (const id of pick([...rm.held, ...ended], step.complete)) rm.complete(id);
      } else {
        state.updateBlacklist(step.on ? [step.exclude] : [], step.on ? [] : [step.exclude]);
        excluded[step.on ? 'add' : 'delete'](step.exclude);
      }
    }
    function listen({ matched, offered, completed }: News, choice: number) {
      const accepted = offered.flatMap((container) => {
        const suited = state.asks.pending('listener').filter((it) => canFill(container, it));
        const requestId = state.accept(container.id, pick(suited, choice)[0]?.id);
        return requestId === undefined ? [] : [{ container, requestId }];
      });
      for (const { container, requestId } of [...matched, ...accepted]) {
        expect(canFill(container, lacking.get(requestId)!)).toBe(true);
        lower(requestId, 1);
        kept.add(container.id);
      }
      for (const { containerId } of completed) {
        expect(ended).not.toContain(containerId);
        ended.add(containerId);
        kept.delete(containerId);
      }
    }
    function play(during: readonly Change[] = [], choice = 0) {
      beat({ during: () => during.forEach(apply), listener: (news) => listen(news, choice) });
      for (const dropped of refused.splice(0)) {
        expect(dropped.resource.memoryMb).toBeGreaterThan(LARGEST_MB);
        lacking.delete(dropped.id);
      }
    }
    return { state, rm, settle, lacking, kept, excluded, apply, play };
  }

  test('the RM ends up with exactly what the AM lacks, holds and excludes', () => {
    const property = fc.property(fc.array(round, { maxLength: 15, size: 'max' }), (rounds) => {
      const { state, rm, settle, lacking, kept, excluded, apply, play } = scenario();
      for (const { before, during, restart, choice } of rounds) {
        before.forEach(apply);
        if (restart) {
          state.nextRequest();
          rm.restart();
          state.restart();
        }
        play(during, choice);
      }
      settle(play);
      settle(play);
      for (const location of ['*', '/r1', '/r2', ...locations]) {
        const naming = [...lacking.values()].filter(({ hosts, racks }) =>
          ['*', ...hosts, ...racks].includes(location),
        );
        expect(rm.wanted(location)).toBe(naming.reduce((sum, { count }) => sum + count, 0));
      }
      expect(rm.held).toEqual(kept);
      expect(new Set(state.knownContainers().map(({ containerId }) => containerId))).toEqual(kept);
      expect(rm.blacklist).toEqual(excluded);
    });
    fc.assert(property, { seed: 12, numRuns: 500 });
  });
});
