/** Runs inside the virtual machine of scripts/test-cgroup2.mjs, starting in the root cgroup. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { childrenOf, membersOf } from '../../services/nodemanager/runtime/cgroups/files';
import { TestNode } from '../../services/nodemanager/testing/test-node';
import { checkLocalCluster } from './cluster-check';
import { checksFor, runCheck } from './container-checks';

const ROOT = '/sys/fs/cgroup';
const SERVICE = `${ROOT}/service`;
const DISK = '/var/tmp';

const only = new RegExp(process.argv[2] ?? '');
let [runs, failures] = [0, 0];

async function report(name: string, check: () => Promise<void>) {
  if (!only.test(name)) return;
  runs++;
  const startedAtMs = performance.now();
  try {
    await check();
    console.log(`ok   ${name} (${Math.round(performance.now() - startedAtMs)} ms)`);
  } catch (error) {
    failures++;
    console.log(`FAIL ${name}`, error);
  }
}

function assertUntouched(members: readonly number[]) {
  assert.deepEqual(childrenOf(SERVICE), []);
  assert.deepEqual(membersOf(SERVICE).sort(), [...members].sort());
  assert.equal(readFileSync(`${SERVICE}/cgroup.subtree_control`, 'utf8').trim(), '');
}

async function checkSharedCgroup() {
  const stranger = spawn('sleep', ['600']);
  const node = new TestNode(`${DISK}/shared`);
  try {
    await node.tracker.start();
    await assert.rejects(
      node.start({ limits: { enforcement: 'cgroups' } }),
      /Cannot use cgroups: other processes share \/sys\/fs\/cgroup\/service/,
    );
    await node.start();
    assert.equal(node.tracker.registrations[0]!.enforcement, 'sampling');
    assertUntouched([process.pid, stranger.pid!]);
  } finally {
    stranger.kill();
    await Promise.all([once(stranger, 'exit'), node.close()]);
  }
}

async function main() {
  // With swap to spill into, a limit that left it out would not kill.
  assert.match(readFileSync('/proc/swaps', 'utf8'), /nvme/);
  writeFileSync(`${ROOT}/cgroup.subtree_control`, '+cpu +memory +pids');
  await report('a local cluster fits its cgroup, survives a crash, and leaves no cgroup', () =>
    checkLocalCluster('cgroup-v2', DISK),
  );
  mkdirSync(SERVICE);
  writeFileSync(`${SERVICE}/cgroup.procs`, String(process.pid));
  await report('a node that shares its cgroup moves nobody, and samples', checkSharedCgroup);
  for (const check of checksFor('cgroup-v2')) {
    await report(check.name, async () => {
      await runCheck(check, 'cgroup-v2', DISK);
      assertUntouched([process.pid]);
    });
  }
  const hasPassed = runs > 0 && failures === 0;
  console.log(hasPassed ? 'All checks passed.' : `${failures} of ${runs} checks failed.`);
  process.exit(failures);
}

void main();
