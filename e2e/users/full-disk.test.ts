/** Both daemons on a small file system that fills up. Mounting one takes root. */
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { heddle, scratchFile, waitFor } from '../support';
import { HandStartedManager, HandStartedNode } from '../support/daemons';
import { openFolder } from './support';

const refused = (message: RegExp, status = 1) => ({
  status,
  stderr: expect.stringMatching(message),
});
let disk: string;
const free = () => rmSync(join(disk, 'filler'));
const fill = () =>
  expect(() => writeFileSync(join(disk, 'filler'), Buffer.alloc(64 << 20))).toThrow('ENOSPC');

beforeEach(() => {
  disk = openFolder();
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=32m', 'tmpfs', disk]);
});

afterEach(() => void execFileSync('umount', ['--lazy', disk]));

test('an RM says that its disk is full, at start and at work, and loses nothing', async () => {
  const manager = new HandStartedManager(join(disk, 'rm'));
  const full = refused(/store in .*rm\/state: no space left on device.*Free some space/i);
  fill();
  expect(await manager.spawn().result).toMatchObject(full);
  free();
  await manager.start();
  const submit = (...args: string[]) => manager.heddle('run', '--detach', ...args, '--', 'true');
  // It would fit, but leave less than a tenth of the disk.
  const big = scratchFile('big', randomBytes(31 << 20));
  expect(await submit('--file', big)).toMatchObject(refused(/disk is full/, 125));
  const first = (await submit()).stdout.trim();
  const backup = join(openFolder(), 'backup');
  await manager.output('admin', 'backup', backup);

  fill();
  expect(await manager.heddle('admin', 'backup', join(disk, 'b'))).toMatchObject(refused(/space/));
  const restore = await heddle(['admin', 'restore', backup, '--dir', join(disk, 'new')]);
  expect(restore).toMatchObject(refused(/space/));
  expect([readdirSync(disk).sort(), readdirSync(join(disk, 'new'))]).toEqual([
    ['filler', 'new', 'rm'],
    [],
  ]);
  const waiting = submit('--env', `A=${'x'.repeat(100_000)}`, '--env', `B=${'y'.repeat(100_000)}`);
  expect(await manager.running.result).toMatchObject(full);
  expect(await manager.spawn().result).toMatchObject(full);
  free();
  await manager.start();
  const second = (await waiting).stdout.trim();
  expect((await manager.json('apps')).map(({ id }) => id).sort()).toEqual([first, second]);
  await manager.running.stop();
});

test('an NM with a full disk says so, takes no work, and goes on once there is room', async () => {
  const manager = await new HandStartedManager().start();
  const node = new HandStartedNode(manager, join(disk, 'nm'));
  const flags = ['--disk-min-free=1m', '--disk-interval=100ms'];
  const becomes = (expected: object) =>
    waitFor(async () => {
      expect(await manager.json('nodes')).toMatchObject([expected]);
      return true;
    });
  const sick = { state: 'UNHEALTHY', healthReport: expect.stringContaining(node.dir) };
  fill();
  expect(await node.spawn(...flags).result).toMatchObject(refused(/nm\/.*no space.*Free some/));
  free();
  await node.start(...flags);

  fill();
  await becomes(sick);
  await manager.running.stop('SIGKILL');
  await manager.start();
  await becomes(sick);
  await node.running.stop('SIGKILL');
  await node.start(...flags);
  await becomes(sick);
  const result = manager.output('run', '--', 'echo', 'room');
  free();
  expect(await result).toBe('room\n');
  await node.running.stop('SIGINT');
  await manager.running.stop();
});
