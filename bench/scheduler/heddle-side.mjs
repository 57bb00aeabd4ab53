// Drives Heddle's engine through a scenario, as bench/yarn/SchedulerBench.java drives YARN's.
// It imports TypeScript, so sides.mjs bundles it first. Usage: heddle-side.js SCENARIO.json
// If it is forked, it makes one run for each message.
import { readFileSync } from 'node:fs';
import { readCapacityScheduler, readFairScheduler } from '../../hadoop';
import { SILENT_LOGGER } from '../../lib/logger';
import { Timers } from '../../lib/timers';
import { Scheduler } from '../../services/resourcemanager/scheduler/scheduler';
import { DEFAULT_CLUSTER_SETTINGS } from '../../services/resourcemanager/settings';
import { Workload } from './workload.mjs';

const ROUND_MS = 1000;
const TURNS_PER_SLICE = 500;
/** Longer than both locality delays. */
const QUIET_ROUNDS = 3;
const NONE = [];

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

class Driver {
  clock = { nowMs: 0, timers: new Timers() };
  /** The workload's nodes and masters, by the engine's objects for them. */
  nodes = new Map();
  masters = new Map();
  /** Spent in the engine. The workload's own bookkeeping is left out. */
  cpuSeconds = 0;
  elapsedSeconds = 0;

  constructor(scenario, config) {
    // YARN's default, so that both round limits alike.
    const minimumAllocation = { memoryMb: 1024, vcores: 1 };
    const settings = { ...DEFAULT_CLUSTER_SETTINGS, minimumAllocation };
    const queues = { config, format: scenario.scheduler, warnings: [] };
    const scheduler = new Scheduler(settings, queues, this.clock, SILENT_LOGGER);
    this.scheduler = scheduler;
    this.workload = new Workload(scenario, config.resources === 'all');
    for (const node of this.workload.nodes) {
      const capacity = { memoryMb: node.memoryMb, vcores: node.vcores };
      const scheduled = scheduler.createNode(`${node.host}:1`);
      scheduler.sizes.countNode('', capacity, 1);
      scheduler.configureNode(scheduled, { rack: node.rack, label: '', capacity, accepting: true });
      this.nodes.set(scheduled, node);
    }
    this.workload.masters.forEach((master, index) => {
      const { user, queue } = master.spec;
      const spec = { id: `a${index}`, name: '', user, tags: [], submitTimeMs: 0, label: '' };
      this.masters.set(scheduler.addApplication(spec, queue, 0), master);
    });
  }

  calls() {
    const calls = [];
    for (const [application, master] of this.masters) {
      const rows = this.workload.takeRows(master);
      if (rows.length === 0) continue;
      const capability = { memoryMb: master.spec.memoryMb, vcores: master.spec.vcores };
      const ask = rows.map(([resourceName, numContainers]) => ({
        priority: 1,
        allocationRequestId: 0,
        resourceName,
        capability,
        numContainers,
        relaxLocality: true,
      }));
      calls.push([application, { ask, blacklistAdditions: NONE, blacklistRemovals: NONE }]);
    }
    return calls;
  }

  runEngine(afterMs, grants) {
    const { clock, scheduler } = this;
    clock.nowMs += afterMs;
    clock.timers.fire(clock.nowMs);
    while (scheduler.hasWork) grants.push(...scheduler.schedule(TURNS_PER_SLICE).grants);
  }

  /** The applications send their changes. Then containers end, and the engine runs after each. */
  round(endings) {
    const { scheduler, workload } = this;
    const [calls, ended, grants] = [this.calls(), workload.end(endings), []];
    const [startCpu, startMs] = [cpuSeconds(), performance.now()];
    for (const [application, change] of calls) {
      scheduler.changeDemand(application, change, NONE);
      scheduler.headroom(application);
    }
    this.runEngine(endings === 0 ? ROUND_MS : 0, grants);
    for (const { handle } of ended) {
      scheduler.release(handle);
      this.runEngine(ROUND_MS / endings, grants);
    }
    this.cpuSeconds += cpuSeconds() - startCpu;
    this.elapsedSeconds += (performance.now() - startMs) / 1000;
    for (const { allocation } of grants) {
      const { application, node, resource } = allocation;
      const master = this.masters.get(application);
      workload.start(master, this.nodes.get(node), resource.memoryMb, allocation);
    }
    return grants.length;
  }

  fill() {
    for (let quiet = 0; quiet < QUIET_ROUNDS;) quiet = this.round(0) > 0 ? 0 : quiet + 1;
  }

  run(endings, seconds) {
    const { workload } = this;
    workload.grants = workload.choosyGrants = workload.localGrants = 0;
    this.cpuSeconds = this.elapsedSeconds = 0;
    let [rounds, fullness] = [0, 0];
    const untilMs = performance.now() + seconds * 1000;
    do {
      this.round(endings);
      rounds++;
      fullness += workload.fullness;
    } while (performance.now() < untilMs);
    return {
      grants: workload.grants,
      endings: rounds * endings,
      localShare: workload.localGrants / Math.max(1, workload.choosyGrants),
      fullness: fullness / rounds,
      cpuSeconds: this.cpuSeconds,
      elapsedSeconds: this.elapsedSeconds,
    };
  }
}

async function main() {
  const scenario = JSON.parse(readFileSync(process.argv[2], 'utf8'));
  const read = scenario.scheduler === 'fair' ? readFairScheduler : readCapacityScheduler;
  const { config } = await read({ name: 'queues.xml', text: scenario.queueFile });
  const driver = new Driver(scenario, config);
  driver.fill();
  const settled = driver.workload.masters.map(({ running }) => running);
  const { churn } = scenario;
  if (churn) driver.run(churn.endingsPerRound, churn.warmUpSeconds);
  const run = () => driver.run(churn.endingsPerRound, churn.runSeconds);
  if (process.send) {
    process.on('message', () => process.send(run()));
    process.send('ready');
    return;
  }
  const runs = Array.from({ length: churn?.runs ?? 0 }, run);
  console.log(JSON.stringify({ settled, runs }));
}

void main();
