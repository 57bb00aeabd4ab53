import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { detectCapacity } from '../../settings';
import { useScratch } from '../../testing/support';
import { findOwnCgroups, ownLimits, UNIFIED } from './own';

const scratch = useScratch();
const mount = (root: string, at: string, type: string, options = 'rw') =>
  `36 27 0:32 ${root} ${at} rw,relatime shared:4 - ${type} cgroup ${options}\n`;

function tree(files: Record<string, string>) {
  const root = scratch();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `${text}\n`);
  }
  return root;
}

test.each([
  ['v2', '0::/a.slice/b:c\n', mount('/', '/cg', 'cgroup2'), { [UNIFIED]: '/cg/a.slice/b:c' }],
  [
    'v1 under Docker, which mounts only its own part',
    '3:cpu,cpuacct:/docker/1/nm\n2:memory:/docker/1\n',
    mount('/docker/1', '/cg/cpu', 'cgroup', 'rw,cpu,cpuacct') +
      mount('/docker/1', '/my\\040cg', 'cgroup', 'rw,memory'),
    { cpu: '/cg/cpu/nm', cpuacct: '/cg/cpu/nm', memory: '/my cg' },
  ],
  ["a mount of someone else's part", '0::/mine\n', mount('/theirs', '/cg', 'cgroup2'), {}],
  ['a process outside its namespace', '0::/../other\n', mount('/', '/cg', 'cgroup2'), {}],
  ['no cgroups', '', '', {}],
])('own cgroups: %s', (_, memberships, mounts, expected) => {
  const found = [...findOwnCgroups(memberships, mounts)];
  expect(Object.fromEntries(found.map(([name, { folder }]) => [name, folder]))).toEqual(expected);
});

test("a node's size follows the tightest limit on the way up, under v2", () => {
  const root = tree({
    'a/memory.max': String(2 ** 30),
    'a/cpu.max': 'max 100000',
    'a/b/memory.max': 'max',
    'a/b/cpu.max': '50000 100000',
  });
  const limits = ownLimits(findOwnCgroups('0::/a/b\n', mount('/', root, 'cgroup2')));
  expect(limits).toEqual({ memoryBytes: 2 ** 30, cores: 0.5 });
  expect(detectCapacity(limits)).toEqual({ memoryMb: 819, vcores: 1 });
});

test('under v1, a quota of -1 is no limit', () => {
  const root = tree({
    'cpu.cfs_quota_us': '300000',
    'cpu.cfs_period_us': '100000',
    'a/cpu.cfs_quota_us': '-1',
    'a/cpu.cfs_period_us': '100000',
  });
  const own = findOwnCgroups('1:cpu:/a\n', mount('/', root, 'cgroup', 'rw,cpu'));
  expect(ownLimits(own)).toEqual({ memoryBytes: Infinity, cores: 3 });
});
