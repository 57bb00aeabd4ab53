// Runs the checks of limits and kills under cgroup v2, whatever this machine's own kernel has:
// Debian's cloud kernel boots in an emulator with no network device, and Node.js in its initramfs.
// Usage: test-cgroup2.mjs [PATTERN], which picks checks by name.
import { build } from 'esbuild';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

const CACHE = resolve('node_modules/.cache/heddle-cgroup2');
const PATIENCE_MS = 900_000;

const INIT = `#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin HOME=/ NO_COLOR=1
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ip link set lo up
until [ -e /dev/nvme0n1 ] && [ -e /dev/nvme0n2 ]; do sleep 0.1; done
mke2fs /dev/nvme0n1 >/dev/null && mount -t ext4 /dev/nvme0n1 /var/tmp
mkswap /dev/nvme0n2 >/dev/null && swapon /dev/nvme0n2
echo "Linux $(uname -r)"
node /heddle/dist/guest.js "$(cat /only)"
poweroff -f
`;

const shell = (script, cwd) =>
  execFileSync('bash', ['-euo', 'pipefail', '-c', script], { cwd, stdio: ['ignore', 2, 2] });

/** The packages are unpacked, not installed, so this machine's own boot is not touched. */
function fetchKernel(scratch) {
  if (existsSync(join(CACHE, 'vmlinuz'))) return;
  mkdirSync(CACHE, { recursive: true });
  shell(
    `if [[ $EUID = 0 ]]; then apt-get update; fi
    kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-(image|binary)/ { print $2 }')
    apt-get download $kernel busybox-static
    for package in *.deb; do dpkg-deb --extract "$package" unpacked; done
    cp "$(find unpacked -path '*bin/busybox')" "$(find unpacked -name 'vmlinuz-*')" .`,
    scratch,
  );
  const kernel = readdirSync(scratch).find((name) => name.startsWith('vmlinuz-'));
  cpSync(join(scratch, 'busybox'), join(CACHE, 'busybox'));
  cpSync(join(scratch, kernel), join(CACHE, 'partial'));
  renameSync(join(CACHE, 'partial'), join(CACHE, 'vmlinuz'));
}

function copyPackage(name, root) {
  const [from, to] = [join('node_modules', name), join(root, 'heddle/node_modules', name)];
  // Optional dependencies for other systems are not installed.
  if (!existsSync(from) || existsSync(to)) return;
  cpSync(from, to, { recursive: true });
  const manifest = JSON.parse(readFileSync(join(from, 'package.json'), 'utf8'));
  const needs = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies });
  for (const need of needs) copyPackage(need, root);
}

async function makeInitramfs(scratch) {
  const root = join(scratch, 'root');
  const copy = (from, to) => {
    mkdirSync(dirname(join(root, to)), { recursive: true });
    cpSync(from, join(root, to), { dereference: true, recursive: true });
  };
  for (const folder of ['proc', 'sys', 'dev', 'tmp', 'etc', 'var/tmp']) {
    mkdirSync(join(root, folder), { recursive: true });
  }
  writeFileSync(join(root, 'init'), INIT, { mode: 0o755 });
  writeFileSync(join(root, 'only'), process.argv[2] ?? '');
  writeFileSync(join(root, 'etc/passwd'), 'root:x:0:0:root:/:/bin/sh\n');
  copy(join(CACHE, 'busybox'), 'bin/busybox');
  copy(process.execPath, 'bin/node');
  const libraries = execFileSync('ldd', [process.execPath], { encoding: 'utf8' });
  for (const [library] of libraries.matchAll(/\/\S+/g)) copy(library, library);
  copy('dist', 'heddle/dist');
  copyPackage('lmdb', root);
  await build({
    entryPoints: ['e2e/limits/guest.ts'],
    outfile: join(root, 'heddle/dist/guest.js'),
    bundle: true,
    platform: 'node',
    external: ['@grpc/reflection'],
    logLevel: 'warning',
  });
  shell(`find . | '${CACHE}/busybox' cpio -o -H newc -R 0:0 >../initramfs`, root);
}

async function boot(scratch) {
  const disks = ['data', 'swap'].flatMap((id) => {
    writeFileSync(join(scratch, id), '');
    truncateSync(join(scratch, id), 2 ** 29);
    const drive = `id=${id},file=${id},format=raw,if=none,cache=unsafe`;
    return ['-drive', drive, '-device', `nvme-ns,drive=${id}`];
  });
  const qemu = spawn(
    'qemu-system-x86_64',
    [
      ...['-accel', 'tcg', '-m', '3072', '-nodefaults', '-nic', 'none'],
      // Its clock follows the instructions that it has run, so a busy host trips no timeout.
      ...['-icount', 'shift=1'],
      ...['-display', 'none', '-serial', 'stdio', '-no-reboot'],
      ...['-kernel', join(CACHE, 'vmlinuz'), '-initrd', 'initramfs'],
      ...['-append', 'console=ttyS0 loglevel=2 panic=-1 mitigations=off'],
      ...['-device', 'nvme,serial=heddle', ...disks],
    ],
    { cwd: scratch, stdio: ['ignore', 'pipe', 'inherit'], timeout: PATIENCE_MS },
  );
  let output = '';
  qemu.stdout.on('data', (text) => {
    output += text;
    process.stdout.write(text);
  });
  await once(qemu, 'close');
  return /^All checks passed\./m.test(output);
}

const scratch = mkdtempSync(join(tmpdir(), 'heddle-cgroup2-'));
try {
  shell(`hash qemu-system-x86_64 || { echo "Install Debian's qemu-system-x86."; exit 1; }`);
  fetchKernel(scratch);
  await makeInitramfs(scratch);
  process.exitCode = (await boot(scratch)) ? 0 : 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
