import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { sleep } from './async';
import { descendantsOf, isAlive, PROC_TABLE, PS_TABLE, sendSignal, startTimeOf } from './processes';

const started: ChildProcess[] = [];

/** Runs a script in a group of its own, and reads the pids that it prints. */
async function start(script: string, count: number) {
  const child = spawn('/bin/sh', ['-c', script], { detached: true });
  started.push(child);
  const printed: number[] = [];
  for await (const line of createInterface(child.stdout)) {
    if (printed.push(Number(line)) === count) break;
  }
  return { child, pid: child.pid!, printed };
}

afterEach(() => {
  for (const child of started.splice(0)) sendSignal(-child.pid!, 'SIGKILL');
});

const tables = [
  { name: 'ps', table: PS_TABLE },
  ...(process.platform === 'linux' ? [{ name: '/proc', table: PROC_TABLE }] : []),
];

describe.each(tables)('processes through $name', ({ table }) => {
  test('a process is known by pid and start time until it ends', async () => {
    const { child, pid } = await start('echo $$; exec sleep 600', 1);
    expect(await table.find(pid)).toMatchObject({ pid, parentPid: process.pid, groupId: pid });
    const startTime = await startTimeOf(pid, table);
    expect(await isAlive(pid, startTime, table)).toBe(true);
    expect(await isAlive(pid, 'the start of an earlier process', table)).toBe(false);
    child.kill('SIGKILL');
    await once(child, 'exit');
    expect(await isAlive(pid, undefined, table)).toBe(false);
  });

  test('descendants are found at any depth, and nothing else is', async () => {
    const script = `sh -c 'sleep 600 & echo $!; wait' & echo $!; wait`;
    const { pid, printed } = await start(script, 2);
    await start('echo $$; exec sleep 600', 1);
    expect(new Set(await descendantsOf(pid, table))).toEqual(new Set(printed));
  });

  test('a zombie counts as gone', async () => {
    // Its parent becomes `sleep`, which never reaps it.
    const { pid, printed } = await start('sleep 600 & echo $!; exec sleep 600', 1);
    const zombie = printed[0]!;
    sendSignal(zombie, 'SIGKILL');
    while (await isAlive(zombie, undefined, table)) await sleep(5);
    expect(await descendantsOf(pid, table)).toEqual([]);
  });
});

test('a signal that would reach every process is a bug', () => {
  expect(() => sendSignal(-1, 0)).toThrow('Broken invariant');
  expect(() => sendSignal(0, 0)).toThrow('Broken invariant');
});
