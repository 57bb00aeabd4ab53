import { EVERYONE, NO_ACL_FILE, parseAcl } from '../../../lib/protocol/acl';
import type { UserIdentity } from '../../../lib/tokens';
import { reasonOf, TestRm } from './testing/test-rm';

let rm: TestRm;
beforeEach(() => {
  rm = new TestRm();
});

const OK = 'not refused';
const NO = 'ACCESS_DENIED';

/** What all the reads come to, whether it is listed, and what all the changes come to. */
function rightsOf(user: UserIdentity, id: string) {
  const { core } = rm;
  const outcomes = (...actions: (() => unknown)[]) => [...new Set(actions.map(reasonOf))].join();
  return [
    outcomes(
      () => core.report(user, id),
      () => core.explain(user, id),
      () => core.containers(user, id),
      () => core.checkReader(user, id),
    ),
    core.list(user, {}, 0, '').applications.some((each) => each.id === id),
    outcomes(
      () => core.setPriority(user, id, 0),
      () => core.move(user, id, 'default'),
    ),
  ];
}

describe('ACLs', () => {
  test('view admits to reads, modify to changes as well, and both outlast a restart', () => {
    const [viewer, editor] = [rm.addUser('v', { groups: ['lab'] }), rm.addUser('e')];
    const [stranger, admin] = [rm.addUser('lab'), rm.addUser('root', { admin: true })];
    const id = rm.submit({ acls: { view: parseAcl('@lab'), modify: parseAcl('e') } });
    rm.restart();
    expect(rightsOf(stranger, id)).toEqual([NO, false, NO]);
    expect(rightsOf(viewer, id)).toEqual([OK, true, NO]);
    for (const user of [editor, admin, rm.alice])
      expect(rightsOf(user, id)).toEqual([OK, true, OK]);
    const seesUploads = (user: UserIdentity) => rm.core.checkReader(user, id).seesUploads;
    expect([viewer, editor, admin, rm.alice].map(seesUploads)).toEqual([false, false, true, true]);
    expect([viewer, editor].map((user) => reasonOf(() => rm.core.kill(user, id, '')))).toEqual([
      NO,
      OK,
    ]);
  });

  test("the cluster's default view is for those that name none, as it is at the time", () => {
    const bob = rm.addUser('bob');
    const [plain, closed] = [rm.submit(), rm.submit({ acls: { view: parseAcl('nobody') } })];
    expect(rightsOf(bob, plain)).toEqual([NO, false, NO]);
    rm.core.users.setPolicy({ ...NO_ACL_FILE, defaultView: EVERYONE });
    expect(rightsOf(bob, plain)).toEqual([OK, true, NO]);
    expect(rightsOf(bob, closed)).toEqual([NO, false, NO]);
  });

  test('a viewer gets no token for the master, and a token dies with the right behind it', () => {
    const [viewer, editor] = [rm.addUser('v'), rm.addUser('e', { groups: ['ops'] })];
    const acls = { view: EVERYONE, modify: parseAcl('@ops') };
    const { applicationId, attemptId } = rm.master({ kind: 'UNMANAGED', acls });
    expect(rm.report(applicationId, viewer)).toMatchObject({ amRmToken: '', clientToAmToken: '' });
    expect(rm.report(applicationId, editor)).toMatchObject({ amRmToken: '', mayModify: true });
    const authorize = () => reasonOf(() => rm.core.authorizeClient(attemptId, 'e', editor.serial));
    expect(authorize()).toBe(OK);
    rm.core.users.update('e', { groups: [] });
    expect(authorize()).toBe(NO);
  });

  test('bad names and long lists are refused', () => {
    const submit = (users: string[]) =>
      reasonOf(() => rm.submit({ acls: { modify: { users, groups: [] } } }));
    expect([submit(['a b']), submit(Array(201).fill('a'))]).toEqual([
      'INVALID_REQUEST',
      'TOO_LARGE',
    ]);
  });
});

test("a user's role follows the store and the ACL file, under the same token", () => {
  const token = rm.core.users.add({ name: 'bob', groups: ['lab'], admin: true });
  const kind = () => rm.core.authenticate(token).kind;
  rm.core.users.update('bob', { admin: false });
  rm.flush();
  rm.restart();
  expect(kind()).toBe('user');
  const groupsByUser = new Map([
    ['bob', ['ops']],
    ['nobdy', ['ops']],
  ]);
  expect(
    rm.core.users.setPolicy({ ...NO_ACL_FILE, admins: parseAcl('@ops'), groupsByUser }),
  ).toEqual([expect.stringMatching(/added: nobdy\.$/)]);
  expect(kind()).toBe('admin');
  expect(rm.core.users.update('bob', { unixUser: 'b' }).groups).toEqual(['lab', 'ops']);
  rm.core.users.setPolicy(NO_ACL_FILE);
  expect(kind()).toBe('user');
  expect(rm.core.users.list().at(-1)).toEqual({
    name: 'bob',
    groups: ['lab'],
    admin: false,
    unixUser: 'b',
  });
});

describe("a node's credential", () => {
  const join = (origin = {}) =>
    rm.core.join('a:1', {
      address: '10.0.0.1',
      isNodesAddress: false,
      isHolderConnected: false,
      ...origin,
    });
  const check = (token: string) => reasonOf(() => rm.core.authenticate(token));

  test('is given again to the same machine, and to another only once it is revoked', () => {
    const first = join();
    rm.flush();
    rm.restart();
    expect(reasonOf(() => join({ address: '10.0.0.9' }))).toBe(NO);
    expect(reasonOf(() => join({ isHolderConnected: true }))).toBe('UNAVAILABLE');
    expect(check(first)).toBe(OK);
    const tokens = [first, join(), join({ address: '10.0.0.2', isNodesAddress: true })];
    expect(tokens.map(check)).toEqual(['TOKEN_EXPIRED', 'TOKEN_EXPIRED', OK]);
    expect(rm.core.revokeNode('A')).toEqual(['a:1']);
    expect([tokens[2]!, join({ address: '10.0.0.9' })].map(check)).toEqual(['TOKEN_EXPIRED', OK]);
  });

  test('outlasts the join token, and its revocation writes the node off', () => {
    const [token, old] = [join(), rm.core.joinSecret()];
    rm.core.replaceJoinSecret();
    rm.flush();
    rm.restart();
    expect([token, old, rm.core.joinSecret()].map(check)).toEqual([OK, 'TOKEN_EXPIRED', OK]);
    rm.addNode('a:1');
    rm.submit();
    expect(rm.usedMb).toBe(1024);
    expect(reasonOf(() => rm.core.revokeNode('join'))).toBe('NOT_FOUND');
    rm.core.revokeNode('a:1');
    expect(rm.core.nodes()).toMatchObject([{ state: 'LOST', used: { memoryMb: 0 } }]);
  });
});
