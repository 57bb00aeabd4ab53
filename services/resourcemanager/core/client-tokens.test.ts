import { verifyClientToken } from '../../../lib/tokens';
import { reasonOf, type TestMaster, TestRm } from './testing/test-rm';

let rm: TestRm;
beforeEach(() => {
  rm = new TestRm();
  rm.addNode('a:1');
});

const tokenOf = (master: TestMaster, user = rm.alice) =>
  rm.report(master.applicationId, user).clientToAmToken;

function checkerOf(master: TestMaster) {
  const key = master.register().clientToAmTokenMasterKey;
  return (token: string) => verifyClientToken(token, master.attemptId, key);
}

test('a token names the attempt and whoever asked, and only those who may change it get one', () => {
  const master = rm.master();
  const check = checkerOf(master);
  expect(check(tokenOf(master))).toEqual({
    kind: 'client',
    attemptId: master.attemptId,
    user: 'alice',
    serial: rm.alice.serial,
  });
  expect(check(tokenOf(master, rm.addUser('root', { admin: true }))).user).toBe('root');
  expect(reasonOf(() => tokenOf(master, rm.addUser('bob')))).toBe('ACCESS_DENIED');
  expect(rm.core.list(rm.alice, {}, 0, '').applications).toMatchObject([{ clientToAmToken: '' }]);
});

test("neither another application's token nor an earlier attempt's is taken", () => {
  const first = rm.master({});
  const old = tokenOf(first);
  rm.exit(first.applicationId, 1);
  expect(tokenOf(first)).toBe('');
  const second = rm.register(first.applicationId);
  const check = checkerOf(second);
  expect(check(tokenOf(second)).attemptId).toBe(second.attemptId);
  for (const token of [old, tokenOf(rm.master())]) {
    expect(reasonOf(() => check(token))).toBe('INVALID_TOKEN');
  }
});

test('a token is worth nothing to the ResourceManager, and none is given after the end', () => {
  const master = rm.master();
  expect(reasonOf(() => rm.core.authenticate(tokenOf(master)))).toBe('INVALID_TOKEN');
  master.finish();
  expect(tokenOf(master)).toBe('');
});

test('a restart of the ResourceManager changes neither the key nor the token', () => {
  const master = rm.master({});
  const before = [master.register().clientToAmTokenMasterKey, tokenOf(master)];
  rm.restart();
  for (const node of rm.nodes) node.register();
  expect([master.register().clientToAmTokenMasterKey, tokenOf(master)]).toEqual(before);
});
