import { NODE_EXCLUSION_MS } from '../../allocator/node-exclusions';
import type { GangEnd, GangStart } from '../../job/journal-format';
import type { Verdict } from '../../tasks';
import { completion, grant } from '../../testing/containers';
import { GangCore, type GangEvent } from './gang-core';
import { type Member, rankMembers } from './members';

const GRACE_MS = 5000;

/** One attempt's core for a gang of three, with the cluster and the members played by the test. */
function setUp({ retries = 0, timeoutMs = 0 } = {}, journal: (GangStart | GangEnd)[] = []) {
  const effects: string[] = [];
  const members: Member[] = [];
  const result: { verdict?: Verdict } = {};
  let nowMs = 0;
  const core = new GangCore(
    { retries, timeoutMs, killGraceMs: GRACE_MS },
    {
      request: () => effects.push('ask'),
      launch: (member) => (members[member.rank] = member),
      start: (entry, _, port) => {
        journal.push(entry);
        effects.push(`start ${port}`);
      },
      release: ({ rank }) => effects.push(`release ${rank}`),
      stop: ({ rank }) => effects.push(`stop ${rank}`),
      record: (entry) => {
        journal.push(entry);
        effects.push(entry.outcome);
      },
      finish: (verdict) => (result.verdict = verdict),
      excludeNode: (node, excluded) => effects.push(`${excluded ? 'exclude' : 'admit'} ${node}`),
      log: () => undefined,
    },
  );
  /** Returns the effects that follow. */
  const send = (event: GangEvent) => {
    core.handle(event, nowMs);
    return effects.splice(0);
  };
  const idOf = (rank: number) => members[rank]!.id;
  const give = () =>
    send({ kind: 'granted', containers: [0, 1, 2].map((n) => grant(n, `node-${n}:1`)) });
  const ready = (rank: number, problem = '') =>
    send({ kind: 'ready', memberId: idOf(rank), readiness: { freePort: 7 + rank, problem } });
  const exit = (rank: number, status: number, memberId = idOf(rank)) =>
    send({ kind: 'exited', memberId, status: completion(`container-${rank}`, status) });
  const run = () => [give(), ready(0), ready(1), ready(2)].flat();
  const pass = (milliseconds: number) => {
    nowMs += milliseconds;
    return send({ kind: 'tick' });
  };
  const fail = () => [run(), exit(1, 3), exit(0, -105), exit(2, -105)].flat();
  for (const entry of [...journal]) core.restore(entry);
  const first = send({ kind: 'start' });
  return { core, journal, result, first, send, idOf, give, ready, exit, run, pass, fail };
}

test("a node's members get neighbouring ranks", () => {
  const containers = ['b:1', 'a:1', 'b:1'].map((nodeId, number) => grant(number, nodeId));
  expect(rankMembers(containers, 5)).toMatchObject([
    { id: 5, rank: 0, localRank: 0, localWorldSize: 2, container: { id: 'container-0' } },
    { id: 6, rank: 1, localRank: 1, localWorldSize: 2, container: { id: 'container-2' } },
    { id: 7, rank: 2, localRank: 0, localWorldSize: 1, worldSize: 3, masterNodeId: 'b:1' },
  ]);
});

test("none starts before all are ready, with rank 0's port, and all must succeed", () => {
  const { first, give, ready, exit, result } = setUp();
  expect([first, give(), ready(2), ready(0), ready(0)]).toEqual([['ask'], [], [], [], []]);
  expect(ready(1)).toEqual(['start 7']);
  expect([exit(0, 0), exit(2, 0), result.verdict]).toEqual([[], [], undefined]);
  expect(exit(1, 0)).toEqual(['succeeded']);
  expect(result.verdict).toEqual({ succeeded: true, diagnostics: '' });
});

test('the first failure stops the rest, and is the one that is named', () => {
  const { run, exit, result } = setUp();
  run();
  expect([exit(1, 3), exit(0, 1), exit(2, -105)]).toEqual([['stop 0', 'stop 2'], [], ['failed']]);
  expect(result.verdict).toEqual({
    succeeded: false,
    diagnostics: 'Rank 1, on node-1:1, exited with status 3.',
  });
});

test('a retry asks for a new gang once the old one is gone', () => {
  const { fail, result } = setUp({ retries: 1 });
  expect(fail()).toEqual(['start 7', 'stop 0', 'stop 2', 'failed', 'ask']);
  expect(fail()).toEqual(['start 7', 'stop 0', 'stop 2', 'failed']);
  expect(result.verdict?.diagnostics).toMatch(/status 3\. That was the last of 2 tries\.$/);
});

test.each([
  ['first', [-102, 1, -105]],
  ['after a peer has failed for it', [1, -105, -102]],
  ['with its node', [1, -100, -105]],
])('a member that the cluster takes %s uses no retry', (_, statuses) => {
  const { run, exit, journal, result } = setUp();
  for (let round = 0; round < 3; round++) {
    run();
    expect(statuses.flatMap((status, rank) => exit(rank, status)).slice(2)).toEqual([
      'lost',
      'ask',
    ]);
  }
  const rank = statuses.findIndex((status) => [-100, -102].includes(status));
  expect([journal.at(-1), result.verdict]).toMatchObject([{ rank, isFinal: false }, undefined]);
});

test('a member that cannot start fails the gang before any other has run', () => {
  const { give, ready, result } = setUp();
  give();
  ready(0);
  expect(ready(2, 'It is missing.')).toEqual(['release 0', 'release 1', 'release 2', 'failed']);
  expect(result.verdict?.diagnostics).toBe('Rank 2, on node-2:1, could not start. It is missing.');
});

test('a failed launch costs nothing, and the members of that grant no longer count', () => {
  const { core, send, idOf, give, ready, exit, pass, journal } = setUp();
  give();
  const old = idOf(0);
  expect(send({ kind: 'launchFailed', memberId: idOf(1), why: 'No answer.' })).toEqual([
    ...['exclude node-1:1', 'release 0', 'release 1', 'release 2', 'ask'],
  ]);
  give();
  expect([core.awaits(old), core.awaits(idOf(0)), exit(0, 1, old)]).toEqual([false, true, []]);
  expect([pass(NODE_EXCLUSION_MS), journal]).toEqual([['admit node-1:1'], []]);
  expect([0, 1, 2].flatMap((rank) => ready(rank))).toEqual(['start 7']);
});

test('the timeout counts from the start of the programs, anew for each try', () => {
  const { give, ready, exit, pass, fail, result } = setUp({ retries: 1, timeoutMs: 100 });
  fail();
  give();
  expect(pass(1000)).toEqual([]);
  for (const rank of [0, 1, 2]) ready(rank);
  expect([pass(99), pass(1)]).toEqual([[], ['stop 0', 'stop 1', 'stop 2']]);
  for (const rank of [0, 1, 2]) exit(rank, -105);
  expect(result.verdict?.diagnostics).toMatch(/^The gang timed out after 100 ?ms\./);
});

describe('a new attempt', () => {
  test('lets the old members end, restarts all, and remembers the retries used', () => {
    const old = setUp({ retries: 1 });
    old.fail();
    old.run();
    const { first, pass, fail, result } = setUp({ retries: 1 }, old.journal);
    expect([first, pass(GRACE_MS - 1), pass(1)]).toEqual([['lost'], [], ['ask']]);
    fail();
    expect(result.verdict?.diagnostics).toMatch('last of 2 tries');
  });

  test.each([0, 1])('only gives the verdict of a gang that ended with %d', (status) => {
    const old = setUp();
    old.run();
    for (const rank of [0, 1, 2]) old.exit(rank, status);
    expect(old.result.verdict?.succeeded).toBe(status === 0);
    expect(setUp({}, old.journal)).toMatchObject({ first: [], result: old.result });
  });
});
