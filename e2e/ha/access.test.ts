/** What an admin takes away stays away under the next leader. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder, waitFor } from '../support';
import { HaCluster, type Rm } from './cluster';
import { TestEtcd } from './etcd';

test('a replaced join token and a right that was taken do not come back with a failover', async () => {
  const cluster = await HaCluster.plan(await TestEtcd.start());
  const folder = scratchFolder();
  const [acls, bob] = [join(folder, 'acls.yaml'), join(folder, 'bob.json')];
  writeFileSync(acls, 'admins: [bob]\n');
  await Promise.all(cluster.rms.map((rm) => rm.start([...cluster.flags, '--acls', acls])));
  const { active, standby } = await cluster.roles();
  const asBob = () => cluster.spawn(['--cluster', bob, 'admin', 'join-token']).result;
  await cluster.heddle('admin', 'user', 'add', 'bob', '--output', bob);
  expect(await asBob()).toMatchObject({ status: 0 });

  const token = await cluster.heddle('admin', 'join-token', '--replace');
  const hasToken = ({ dir }: Rm) => readFileSync(join(dir, 'join-token'), 'utf8') === token;
  await waitFor(() => cluster.rms.every(hasToken), 'both files to have the new token');

  writeFileSync(acls, 'admins: nobody\n');
  await cluster.heddle('admin', 'refresh-acls');
  writeFileSync(acls, 'admins: [');
  await active.process.stop();
  await standby.process.waitForOutput(/Leading without the ACL file/, 'stderr');
  expect(await asBob()).toMatchObject({ stderr: expect.stringContaining('is for admins') });
  expect(JSON.parse(await cluster.heddle('admin', 'audit', '--refused', '--json'))).toMatchObject([
    { user: 'bob', outcome: 'WRONG_TOKEN_KIND' },
  ]);
  expect(await cluster.heddle('admin', 'join-token')).toBe(token);
  await standby.process.stop();
});
