/** Every limit and kill, on real processes. Plain functions, so that they also run without jest. */
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sleep } from '../../lib/async';
import { isAlive, PROCESS_TABLE } from '../../lib/processes';
import type { CgroupPlace } from '../../services/nodemanager/core/container';
import { removeTree } from '../../services/nodemanager/folders';
import { findOwnCgroups } from '../../services/nodemanager/runtime/cgroups/own';
import type { LimitSettings } from '../../services/nodemanager/settings';
import { until } from '../../services/nodemanager/testing/support';
import { sh, TestNode } from '../../services/nodemanager/testing/test-node';

export type Mode = 'sampling' | 'cgroup-v1' | 'cgroup-v2';

export interface Check {
  readonly name: string;
  /** Default: every mode, on every system. */
  readonly where?: (mode: Mode) => boolean;
  readonly limits?: Partial<LimitSettings>;
  run(node: TestNode, mode: Mode, restart: (meanwhile: () => unknown) => Promise<void>): unknown;
}

const withCgroups = (mode: Mode) => mode !== 'sampling';
const onLinux = () => process.platform === 'linux';
const MB = 2 ** 20;

/** `dd` fills its buffer, and then waits on a pipe that nobody reads. */
export const hold = (megabytes: number) =>
  `dd if=/dev/zero bs=${megabytes * MB} count=1 2>/dev/null | sleep 600`;
const SPIN = 'echo $$; while :; do :; done';

function launch(node: TestNode, memoryMb: number, script: string, vcores = 1) {
  node.lease = { resource: { memoryMb, vcores } };
  return node.launch(sh(script), { killGraceMs: 600_000 });
}

function placeOf(node: TestNode, id: string): CgroupPlace | undefined {
  const path = join(node.dir, 'containers', `${id}.json`);
  return JSON.parse(readFileSync(path, 'utf8')).process?.cgroup;
}

/** A sample that was taken after this call began, and passes `test`. */
async function usageOf(node: TestNode, id: string, test = (_: { cpuCores: number }) => true) {
  for (let samples = 0; ; samples++) {
    node.tracker.usage.delete(id);
    const usage = await until(async () => {
      assert.equal(node.tracker.statuses.get(id)?.exitStatus, undefined);
      node.tracker.order({});
      await sleep(100);
      return node.tracker.usage.get(id);
    });
    if (samples > 0 && test(usage)) return usage;
    assert.ok(samples < 30, JSON.stringify(usage));
  }
}

async function assertGone(pids: readonly string[]) {
  for (const pid of pids) assert.equal(await isAlive(Number(pid)), false, `${pid} is alive`);
}

async function cpuMsOf(pid: string | undefined) {
  return (await PROCESS_TABLE.find(Number(pid)))!.load.cpuMs;
}

const MEMORY: Check[] = [
  {
    name: 'one process over the memory limit ends the whole container, with the figures',
    async run(node) {
      const id = launch(node, 64, `trap "" TERM; sleep 600 & echo $!; ${hold(100)}`);
      const { exitStatus, diagnostics, stdout } = await node.result(id);
      assert.equal(exitStatus, -104);
      const [, peak] = /reached (\d+) MB, and its limit is 64 MB\. Try 1\d\d MB/.exec(diagnostics)!;
      assert.ok(Number(peak) >= 64 && Number(peak) < 128, diagnostics);
      assert.equal(node.tracker.statuses.get(id)!.peakMemoryMb, Number(peak));
      await assertGone([stdout.trim()]);
    },
  },
  {
    name: 'the memory of all its processes is added up, orphans included',
    async run(node) {
      const id = launch(node, 64, `(${hold(40)} &); ${hold(41)}`);
      assert.equal((await node.result(id)).exitStatus, -104);
    },
  },
  {
    name: 'a program that exits with 0 after its child ran out of memory has still run out',
    where: withCgroups,
    async run(node) {
      const id = launch(node, 32, `dd if=/dev/zero of=/dev/null bs=${64 * MB} count=1; exit 0`);
      assert.equal((await node.result(id)).exitStatus, -104);
    },
  },
  {
    name: 'R06: address space does not count',
    async run(node) {
      const script = `globalThis.kept = new ArrayBuffer(2 ** 30); console.log('up');
        setInterval(() => {}, 1000);`;
      const id = node.launch([process.execPath, '-e', script]);
      await node.lines(id);
      assert.ok((await usageOf(node, id)).memoryMb < 128);
    },
  },
  {
    name: 'pages that forks share count once',
    async run(node) {
      const script = `big=$(dd if=/dev/zero bs=${MB} count=12 2>/dev/null | tr '\\0' x)
        for n in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16; do (sleep 600; :) & done; echo up; wait`;
      const id = launch(node, 160, script);
      await node.lines(id);
      const { memoryMb } = await usageOf(node, id);
      assert.ok(memoryMb >= 12 && memoryMb <= 160, `${memoryMb} MB`);
    },
  },
  {
    name: 'page cache, written, read or mapped, neither kills nor shows',
    where: onLinux,
    async run(node) {
      // Node.js maps more of its own program than this limit.
      const script = `dd if=/dev/zero of=big bs=${MB} count=96 2>/dev/null && cat big >/dev/null &&
        exec "$HEDDLE_NODE" -e 'console.log("up"); setInterval(() => {}, 1000)'`;
      const id = launch(node, 32, script);
      await node.lines(id);
      assert.ok((await usageOf(node, id)).memoryMb < 28);
    },
  },
  {
    name: 'live memory and CPU are reported, and the peak at the end',
    async run(node) {
      const id = launch(node, 128, `${hold(40)} & ${SPIN}`);
      await until(async () => (await usageOf(node, id, (now) => now.cpuCores > 0)).memoryMb >= 40);
      node.stop(id);
      await node.result(id);
      const { peakMemoryMb = 0 } = node.tracker.statuses.get(id)!;
      assert.ok(peakMemoryMb >= 40 && peakMemoryMb < 64, `${peakMemoryMb} MB`);
    },
  },
];

const CPU_AND_PROCESSES: Check[] = [
  {
    name: 'a busy core is shared by vcores, and a container with none gets its part',
    where: withCgroups,
    async run(node) {
      const core = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))![1];
      const script = `exec taskset -c ${core} sh -c '${SPIN}'`;
      const ids = [0, 1, 4].map((vcores) => launch(node, 32, script, vcores));
      const pids = (await Promise.all(ids.map((id) => node.lines(id)))).flat();
      const before = await Promise.all(pids.map(cpuMsOf));
      await until(async () => (await cpuMsOf(pids[2])) > before[2]! + 1600);
      const after = await Promise.all(pids.map(cpuMsOf));
      const [none = 0, one = 0, four = 0] = after.map((ms, index) => ms - before[index]!);
      assert.ok(four > 2.5 * one && one > none && none > one / 4, [none, one, four].join());
    },
  },
  {
    name: 'cap-cpu holds a container to its vcores',
    where: withCgroups,
    limits: { capCpu: true },
    async run(node, mode) {
      const id = launch(node, 32, `sh -c '${SPIN}' & ${SPIN}`);
      const pids = await node.lines(id, 2);
      const file = mode === 'cgroup-v1' ? 'cpu.cfs_quota_us' : 'cpu.max';
      assert.match(readFileSync(join(placeOf(node, id)!.folders.cpu, file), 'utf8'), /^100000\s/);
      const used = async () => (await cpuMsOf(pids[0])) + (await cpuMsOf(pids[1]));
      const [startedAtMs, before] = [performance.now(), await used()];
      await until(async () => (await used()) > before + 1500);
      // An upper bound, which a busy machine only makes easier to meet.
      assert.ok(1500 / (performance.now() - startedAtMs) < 1.25);
    },
  },
  {
    name: 'too many processes are refused, or without cgroups end the container',
    where: onLinux,
    limits: { maxProcesses: 16 },
    async run(node, mode) {
      const script = 'n=0; while [ $n -lt 40 ]; do sleep 600 & echo $!; n=$((n + 1)); done; wait';
      const { exitStatus, diagnostics, stdout } = await node.result(launch(node, 128, script));
      const pids = stdout.trim().split('\n');
      assert.match(diagnostics, /limit of 16 processes and threads/);
      if (mode === 'sampling') assert.equal(exitStatus, -201);
      else assert.ok(exitStatus! > 0 && pids.length < 16, stdout);
      await assertGone(pids);
    },
  },
];

const KILLS: Check[] = [
  {
    name: 'SIGTERM reaches a daemon that has left its session and lost its parent',
    where: onLinux,
    async run(node, mode) {
      // Without cgroups it is known by its environment, here as a task's daemon has it.
      const disguise = mode === 'sampling' ? 'HEDDLE_WORK_DIR=$HEDDLE_WORK_DIR/task' : 'env -i';
      const daemon = 'trap "echo bye; exit" TERM; sleep 600 & echo $!; echo $$; wait';
      const id = launch(node, 64, `(${disguise} setsid sh -c '${daemon}' &); exec sleep 600`);
      const pids = await node.lines(id, 2);
      node.stop(id);
      assert.match((await node.result(id)).stdout, /bye\n$/);
      await assertGone(pids);
    },
  },
  {
    name: 'a daemon with no environment is ended if it was seen before it lost its parent',
    where: onLinux,
    async run(node) {
      const script = `env -i setsid sleep 600 & echo $!
        until [ -e "$LOG_DIRS/go" ]; do sleep 0.1; done`;
      const id = launch(node, 64, script);
      const pids = await node.lines(id);
      await usageOf(node, id);
      writeFileSync(join(node.dir, 'logs', id, 'go'), '');
      assert.equal((await node.result(id)).exitStatus, 0);
      await assertGone(pids);
    },
  },
  {
    name: 'SIGKILL catches processes that ignore SIGTERM and keep forking into new sessions',
    where: withCgroups,
    limits: { maxProcesses: 200 },
    async run(node) {
      const script = `trap "" TERM; echo $$
        while :; do sh -c 'env -i setsid sleep 600 & echo $!'; done`;
      const id = node.launch(sh(script), { killGraceMs: 20 });
      await node.lines(id, 10);
      node.stop(id);
      await assertGone((await node.result(id)).stdout.trim().split('\n'));
    },
  },
  {
    name: 'R08: a kill that races the launch leaves no process, wherever it lands',
    async run(node) {
      const context = { killGraceMs: 50 };
      const startedAtMs = performance.now();
      await node.lines(node.launch(sh('echo up'), context));
      const launchMs = Math.min(performance.now() - startedAtMs, 200);
      for (let step = 0; step <= 8; step++) {
        const id = node.launch(sh('trap "" TERM; echo $$; exec sleep 600'), context);
        await sleep((step * launchMs) / 8);
        node.stop(id);
        const { exitStatus, stdout } = await node.result(id);
        assert.equal(exitStatus, -106);
        await assertGone(stdout.split('\n').filter(Boolean));
      }
    },
  },
  {
    name: 'R09: a container that survives SIGKILL shows as stuck, and is not complete until it dies',
    // Only this freezer holds back SIGKILL.
    where: (mode) => mode === 'cgroup-v1',
    async run(node) {
      const id = node.launch(sh('echo $$; exec sleep 600'), { killGraceMs: 0 });
      const [pid = ''] = await node.lines(id);
      const freezer = join(findOwnCgroups().get('freezer')!.folder, `heddle-test-${pid}`);
      const state = join(freezer, 'freezer.state');
      mkdirSync(freezer);
      try {
        writeFileSync(join(freezer, 'cgroup.procs'), pid);
        writeFileSync(state, 'FROZEN');
        await until(() => readFileSync(state, 'utf8') === 'FROZEN\n');
        node.stop(id);
        const diagnostics = await until(() => node.tracker.statuses.get(id)!.diagnostics || false);
        assert.match(diagnostics, new RegExp(`^Stuck: 1 .* SIGKILL \\(pid ${pid}\\)`));
        assert.equal(node.tracker.statuses.get(id)!.state, 'RUNNING');
        node.lease = { resource: { memoryMb: 65_536, vcores: 1 } };
        assert.match((await node.run(['true'])).diagnostics, /needs 64 GB.*has 63.75 GB/);
      } finally {
        writeFileSync(state, 'THAWED');
        node.stop(id);
        await node.result(id);
        rmdirSync(freezer);
      }
      assert.equal((await node.result(id)).exitStatus, -106);
      assert.equal((await node.run(['true'])).exitStatus, 0);
    },
  },
  {
    name: 'limits hold for adopted containers, also one that ran out while the node was away',
    async run(node, mode, restart) {
      const script = `echo $$; until [ -e "$LOG_DIRS/go" ]; do sleep 0.1; done
        dd if=/dev/zero bs=${100 * MB} count=1 2>/dev/null | sleep 600 & echo $!; wait`;
      const [early, late] = [launch(node, 64, script), launch(node, 64, script)];
      const pids = [...(await node.lines(early)), ...(await node.lines(late))];
      await restart(async () => {
        writeFileSync(join(node.dir, 'logs', early, 'go'), '');
        if (mode === 'cgroup-v2') await until(async () => !(await isAlive(Number(pids[0]))));
        else await node.lines(early, 2);
      });
      assert.equal((await node.result(early)).exitStatus, -104);
      assert.ok(await isAlive(Number(pids[1])));
      writeFileSync(join(node.dir, 'logs', late, 'go'), '');
      assert.equal((await node.result(late)).exitStatus, -104);
      await assertGone(pids);
    },
  },
];

export function checksFor(mode: Mode): Check[] {
  return [...MEMORY, ...CPU_AND_PROCESSES, ...KILLS].filter(({ where }) => where?.(mode) ?? true);
}

/** On a NodeManager of its own, which must leave no cgroup behind. `parent` must be on a disk. */
export async function runCheck(check: Check, mode: Mode, parent: string) {
  const node = new TestNode(mkdtempSync(join(parent, 'heddle-limits-')));
  const enforcement = mode === 'sampling' ? 'sampling' : 'cgroups';
  const start = () => node.start({ limits: { enforcement, ...check.limits } });
  const homes = [...findOwnCgroups().values()].map(({ folder }) => folder);
  await node.tracker.start();
  try {
    await start();
    assert.equal(node.tracker.registrations[0]!.enforcement, mode);
    await check.run(node, mode, async (meanwhile) => {
      await node.node.stop('leave');
      await meanwhile();
      await start();
    });
  } finally {
    await node.close();
  }
  const folders = readdirSync(join(node.dir, 'containers')).flatMap((name) =>
    Object.values<string>({ ...placeOf(node, name.replace('.json', ''))?.folders }),
  );
  assert.equal(folders.length > 0, mode !== 'sampling');
  for (const nodeCgroup of folders.map(dirname)) {
    assert.ok(homes.includes(dirname(nodeCgroup)), `${nodeCgroup} is not beneath this process's`);
    assert.ok(!existsSync(nodeCgroup), `${nodeCgroup} is left`);
  }
  await removeTree(node.dir);
}
