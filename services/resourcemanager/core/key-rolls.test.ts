import { signToken, verifyClientToken, verifyToken } from '../../../lib/tokens';
import type { KeyRecord } from './records';
import { reasonOf, row, type TestNode, TestRm } from './testing/test-rm';

const DAY_MS = 24 * 3600 * 1000;
const QUICK = { nodeExpiryMs: 5000, amExpiryMs: 5000, grantExpiryMs: 5000 };
const OVERLAP_MS = 10_000;

const atNode = (node: TestNode, token: string) =>
  reasonOf(() =>
    verifyToken(
      token,
      ({ kind }) => node.keys[kind === 'nm' ? 'nmTokenKeys' : 'containerTokenKeys'],
    ),
  );
const atRm = (rm: TestRm, token: string) => reasonOf(() => rm.core.authenticate(token));
const storedKeys = (rm: TestRm, kind: string) =>
  JSON.parse(rm.disk.get('cluster/current')!).value.keys[kind] as KeyRecord[];
const storedKeyIds = (rm: TestRm, kind: string) => storedKeys(rm, kind).map(({ keyId }) => keyId);

/** An application with a running AM and one more container, and the tokens that its AM holds. */
function runningApplication(rm: TestRm, node: TestNode) {
  const id = rm.submit({ maxAppAttempts: 2 });
  const master = rm.register(id);
  const { fileToken, clientToAmTokenMasterKey } = master.register();
  const { allocatedContainers, nmTokens } = master.allocate({ ask: [row(1)] });
  node.start(allocatedContainers[0]!.containerToken);
  rm.settle();
  const held = {
    amRm: node.launches.at(-1)!.amRmToken,
    file: fileToken,
    nm: nmTokens[0]!.token,
    clientKey: clientToAmTokenMasterKey,
  };
  const beat = () => (held.nm = master.allocate().nmTokens[0]?.token ?? held.nm);
  return { id, master, held, beat };
}

test('R22: a month-old application works through daily rolls, and so does its next attempt', () => {
  const rm = new TestRm(QUICK);
  const node = rm.addNode('n1:1');
  const { id, master, held, beat } = runningApplication(rm, node);
  for (let day = 0; day < 30; day++) {
    rm.pass(OVERLAP_MS + 1000, () => {
      beat();
      expect(atNode(node, held.nm)).toBe('not refused');
    });
    rm.core.advance((rm.nowMs += DAY_MS), DAY_MS);
  }
  rm.pass(OVERLAP_MS + 1000, beat);
  expect(storedKeyIds(rm, 'container')).toEqual([31]);
  expect(storedKeyIds(rm, 'amrm')).toEqual([1, 31]);

  rm.restart();
  rm.settle();
  master.register();
  expect([atRm(rm, held.amRm), atRm(rm, held.file)]).toEqual(['not refused', 'not refused']);
  const clientToken = rm.report(id).clientToAmToken;
  expect(verifyClientToken(clientToken, master.attemptId, held.clientKey).user).toBe('alice');

  rm.exit(id, 1);
  const launch = node.launches.at(-1)!;
  expect(atNode(node, launch.containerToken)).toBe('not refused');
  expect(rm.core.authenticate(launch.amRmToken)).toMatchObject({
    attemptId: rm.report(id).attempts[1]!.id,
  });
  const { allocatedContainers, nmTokens } = rm.register(id).allocate({ ask: [row(1)] });
  expect(atNode(node, allocatedContainers[0]!.containerToken)).toBe('not refused');
  expect(atNode(node, nmTokens[0]!.token)).toBe('not refused');
});

test('an old key signs for no later application, and goes once its own applications have', () => {
  const rm = new TestRm(QUICK);
  const node = rm.addNode('n1:1');
  const userToken = rm.core.users.add({ name: 'bob', groups: [], admin: false });
  const old = runningApplication(rm, node);
  const firstNmToken = old.held.nm;
  const leaked = { keyId: 1, secret: Buffer.from(storedKeys(rm, 'amrm')[0]!.secret, 'base64') };
  rm.core.rollKeys();

  const later = rm.master();
  const forged = signToken({ kind: 'amrm', attemptId: later.attemptId }, leaked);
  expect(atRm(rm, forged)).toBe('INVALID_TOKEN');
  rm.pass(OVERLAP_MS - 1000, old.beat);
  expect(atNode(node, firstNmToken)).toBe('not refused');
  rm.pass(2000, old.beat);
  expect(atNode(node, firstNmToken)).toBe('INVALID_TOKEN');
  expect(atRm(rm, old.held.amRm)).toBe('not refused');

  rm.core.kill(rm.alice, old.id, '');
  rm.core.rollKeys();
  rm.pass(OVERLAP_MS + 1000);
  expect(storedKeyIds(rm, 'amrm')).toEqual([3]);
  expect(atRm(rm, old.held.amRm)).toBe('INVALID_TOKEN');
  expect(atRm(rm, userToken)).toBe('not refused');
});

test('a new key signs nothing for a node until the node has shown that it has it', () => {
  const rm = new TestRm();
  const node = rm.addNode('n1:1');
  const master = rm.master();
  rm.core.rollKeys();
  // The reply that carries the new keys is lost.
  const lost = rm.core.heartbeat(node.id, { ...node.session, containerStatuses: [] });
  expect(lost).toHaveProperty('keys.containerTokenKeys.length', 2);
  const early = master.allocate({ ask: [row(1)] });
  expect(atNode(node, early.allocatedContainers[0]!.containerToken)).toBe('not refused');
  expect(atNode(node, early.nmTokens[0]!.token)).toBe('not refused');

  node.beat();
  node.beat();
  const { allocatedContainers, nmTokens } = master.allocate({ ask: [row(1)] });
  node.keys = { ...node.keys, containerTokenKeys: node.keys.containerTokenKeys.slice(1) };
  expect(atNode(node, allocatedContainers[0]!.containerToken)).toBe('not refused');
  expect(nmTokens).toHaveLength(1);
});

test('restarts neither put a roll off nor cut the overlap short', () => {
  const rm = new TestRm({ ...QUICK, keyRollIntervalMs: 30_000 });
  for (let restart = 0; restart < 2; restart++) {
    rm.pass(14_000);
    rm.restart();
  }
  rm.pass(OVERLAP_MS + 1000);
  expect(storedKeyIds(rm, 'nm')).toEqual([1, 2]);
  rm.nowMs += 15_000;
  rm.restart();
  rm.pass(OVERLAP_MS - 1000);
  expect(storedKeyIds(rm, 'nm')).toEqual([1, 2]);
});

test('rolls in quick succession are refused before the keys pile up', () => {
  const rm = new TestRm(QUICK);
  const reasons = Array.from({ length: 16 }, () => reasonOf(() => rm.core.rollKeys()));
  expect(reasons.slice(-2)).toEqual(['not refused', 'LIMIT_REACHED']);
  rm.pass(OVERLAP_MS);
  expect(reasonOf(() => rm.core.rollKeys())).toBe('not refused');
});
