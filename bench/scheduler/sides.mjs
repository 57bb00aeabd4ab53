// Runs a scenario on Heddle's scheduler or on YARN's, each time in a process of its own.
//
// A scenario is `{ scheduler, queueFile, nodes, applications, churn? }`. Either side answers with
// `settled`, the containers of each application once the cluster has filled, and with the `runs`.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundled, output } from '../support/programs.mjs';
import { runJava } from '../support/yarn.mjs';

const LEAST_FULLNESS = 0.9;

async function withFiles(scenario, use) {
  const folder = mkdtempSync(join(tmpdir(), 'heddle-bench-'));
  try {
    writeFileSync(join(folder, `${scenario.scheduler}-scheduler.xml`), scenario.queueFile);
    writeFileSync(join(folder, 'scenario.json'), JSON.stringify(scenario));
    return await use(join(folder, 'scenario.json'), folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** `run` gets the scenario's file and its folder, and returns JSON. */
export async function inFolder(scenario, run) {
  return JSON.parse(await withFiles(scenario, run));
}

export async function onHeddle(scenario) {
  const program = await bundled('bench/scheduler/heddle-side.mjs');
  return inFolder(scenario, (file) => output(process.execPath, [program, file]));
}

async function answerOf(child) {
  const done = new AbortController();
  const events = ['message', 'exit'].map((name) => once(child, name, { signal: done.signal }));
  const [answer] = await Promise.race(events).finally(() => done.abort());
  if (child.exitCode !== null || child.signalCode !== null)
    throw new Error(`The engine's process ended with ${child.exitCode ?? child.signalCode}.`);
  return answer;
}

/** The scenarios' runs alternate, so that a machine whose speed drifts slows them alike. */
export async function inTurnsOnHeddle(scenarios) {
  const program = await bundled('bench/scheduler/heddle-side.mjs');
  const sides = [];
  try {
    for (const scenario of scenarios) {
      await withFiles(scenario, (file) => {
        const child = fork(program, [file]);
        sides.push({ child, runs: [] });
        return answerOf(child);
      });
    }
    for (let turn = 0; turn < scenarios[0].churn.runs; turn++) {
      for (const { child, runs } of sides) {
        child.send('run');
        runs.push(await answerOf(child));
      }
    }
    return sides.map(({ runs }) => ({ runs }));
  } finally {
    for (const { child } of sides) child.kill();
  }
}

/** `settings` are those of yarn-site.xml. YARN finds its queue file on the class path. */
export function onYarn(scenario, settings) {
  return inFolder({ ...scenario, settings }, (file, folder) =>
    runJava('SchedulerBench', [file], folder),
  );
}

/**
 * Grants per second, for each run. CPU time leaves out what a busy machine gave to others, and
 * elapsed time credits a scheduler for using several cores, so the shorter of the two counts.
 */
export function rates({ runs }) {
  return runs.map(({ grants, cpuSeconds, elapsedSeconds, fullness }) => {
    if (fullness < LEAST_FULLNESS)
      throw new Error(`A run left the cluster only ${(100 * fullness).toFixed(0)}% full.`);
    return grants / Math.min(cpuSeconds, elapsedSeconds);
  });
}

export function describeRuns({ runs }) {
  const percent = (field) =>
    `${((100 * runs.reduce((sum, run) => sum + run[field], 0)) / runs.length).toFixed(0)}%`;
  return `${percent('fullness')} full, ${percent('localShare')} of choosy tasks on a wanted host`;
}
