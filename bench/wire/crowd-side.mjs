// Thousands of nodes on a real ResourceManager, with applications that come and go, and one crash.
// It imports TypeScript, so it is bundled first. Usage: crowd-side.js SCENARIO.json
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { forEachAtOnce } from '../../lib/async';
import {
  ClientRMServiceDefinition as Clients,
  NodeState,
} from '../../lib/rpc/generated/heddle/v1/client_rm';
import { randomSource } from '../scheduler/workload.mjs';
import { Manager } from './manager.mjs';
import { SimulatedMaster, submit } from './master.mjs';
import { SimulatedNode } from './node.mjs';

const AT_ONCE = 200;
const POLL_MS = 100;
/** Far longer than any job takes. */
const LAST_JOBS_MS = 180_000;

/** Runs `width` tasks at once until `tasks` have ended. */
class Job {
  /** When each task that has no container asked for one. */
  askedAtMs = [];
  started = 0;
  succeeded = 0;

  constructor(crowd, { memoryMb, vcores }) {
    this.crowd = crowd;
    this.size = { memoryMb, vcores };
    this.shape = crowd.scenario.job;
  }

  get isDone() {
    return this.succeeded === this.shape.tasks;
  }

  takeRows(all) {
    const { askedAtMs, shape } = this;
    const wanted = Math.min(shape.tasks, this.succeeded + shape.width) - this.started;
    const hasGrown = askedAtMs.length < wanted;
    while (askedAtMs.length < wanted) askedAtMs.push(performance.now());
    return all || hasGrown ? [['*', wanted]] : [];
  }

  granted(container) {
    const { crowd } = this;
    const askedAtMs = this.askedAtMs.shift();
    if (askedAtMs === undefined) throw new Error('A container was granted unasked.');
    crowd.waits.push([askedAtMs, performance.now()]);
    this.started++;
    const node = crowd.nodes.get(container.nodeId);
    node.start(container);
    if (node.usedMb > node.description.capacity.memoryMb)
      throw new Error(`Node ${node.id} is over-allocated.`);
    setTimeout(() => node.end(container.id), crowd.below(2000 * this.shape.taskSeconds));
  }

  ended({ exitStatus }) {
    if (exitStatus === 0) {
      this.succeeded++;
    } else {
      this.started--;
      this.crowd.lostContainers++;
    }
  }
}

class Crowd {
  nodes = new Map();
  below = randomSource(1);
  /** The times of each ask and its grant. */
  waits = [];
  lostContainers = 0;
  jobs = [];

  constructor(scenario, manager) {
    this.scenario = scenario;
    this.manager = manager;
  }

  async addNodes() {
    await forEachAtOnce(this.scenario.nodes, AT_ONCE, async (spec) => {
      const node = new SimulatedNode(spec, this.manager);
      this.nodes.set(node.id, node);
      await node.join();
    });
    this.clients = this.manager.channel('client');
  }

  async submitUntil(endMs) {
    const { applications, jobsPerSecond } = this.scenario;
    for (let dueMs = performance.now(); dueMs < endMs; dueMs += 1000 / jobsPerSecond) {
      await sleepUntil(dueMs);
      const spec = applications[this.below(applications.length)];
      const submitted = submit(this.clients, this.manager.adminToken, spec.queue);
      const job = new Job(this, spec);
      this.jobs.push(
        submitted.then((token) => new SimulatedMaster(this.manager, token, job).run()),
      );
    }
  }

  /** Returns when it began, and when every node had registered again. */
  async crash() {
    const startMs = performance.now();
    const nodes = [...this.nodes.values()];
    const { epoch } = nodes[0].last;
    await this.manager.stop('SIGKILL');
    await this.manager.start();
    while (nodes.some(({ last }) => last.epoch === epoch)) await sleep(POLL_MS);
    return [startMs, performance.now()];
  }

  /** By the ResourceManager's count, its log and what it told the nodes. */
  async lostNodes() {
    const { clients, manager } = this;
    const { nodes: nodeReports } = await clients.call(
      Clients,
      'getClusterNodes',
      manager.adminToken,
      {},
    );
    const running = new Set(
      nodeReports.filter(({ state }) => state === NodeState.RUNNING).map(({ id }) => id),
    );
    const logged = manager.complaints.filter((line) => line.includes('was lost')).join();
    return [...this.nodes.values()].filter(
      ({ id, wasWrittenOff }) => wasWrittenOff || !running.has(id) || logged.includes(`"${id}"`),
    ).length;
  }
}

function sleepUntil(atMs) {
  return sleep(Math.max(0, atMs - performance.now()));
}

function percentile(waits, share) {
  const sorted = waits.map(([asked, granted]) => granted - asked).sort((a, b) => a - b);
  return sorted[Math.ceil(sorted.length * share) - 1];
}

/** The crash comes after a quarter of the time. The CPU and the heap are watched in the second half. */
async function watch(crowd, startMs, lengthMs) {
  const { manager } = crowd;
  await sleepUntil(startMs + lengthMs / 4);
  const outage = await crowd.crash();
  await sleepUntil(startMs + lengthMs / 2);
  const [fromMs, fromCpu] = [performance.now(), manager.cpuSeconds];
  const memory = [];
  for (const eighths of [5, 6, 7, 8]) {
    await sleepUntil(startMs + (lengthMs * eighths) / 8);
    memory.push(await manager.memoryAfterCollection());
  }
  const cores = (1000 * (manager.cpuSeconds - fromCpu)) / (performance.now() - fromMs);
  return { outage, memory, cores };
}

async function main() {
  const scenario = JSON.parse(readFileSync(process.argv[2], 'utf8'));
  const folder = dirname(process.argv[2]);
  const queues = join(folder, `${scenario.scheduler}-scheduler.xml`);
  const flags = ['--queues', queues, ...scenario.manager.flags];
  const manager = new Manager({ ...scenario.manager, folder, flags });
  await manager.start();
  const crowd = new Crowd(scenario, manager);
  await crowd.addNodes();
  const [startMs, lengthMs] = [performance.now(), scenario.seconds * 1000];
  const [{ outage, memory, cores }] = await Promise.all([
    watch(crowd, startMs, lengthMs),
    crowd.submitUntil(startMs + lengthMs),
  ]);
  const areDone = await Promise.race([Promise.all(crowd.jobs), sleep(LAST_JOBS_MS)]);
  if (!areDone) throw new Error('Some jobs never finished.');
  const { waits } = crowd;
  const unhindered = waits.filter(([asked, granted]) => granted < outage[0] || asked > outage[1]);
  const result = {
    lostNodes: await crowd.lostNodes(),
    lostContainers: crowd.lostContainers,
    jobs: crowd.jobs.length,
    grants: waits.length,
    heapMb: memory.map(({ heapUsed }) => heapUsed / 2 ** 20),
    residentMb: memory.at(-1).rss / 2 ** 20,
    beatIntervalMs: Math.max(...[...crowd.nodes.values()].map(({ intervalMs }) => intervalMs)),
    cores,
    outageSeconds: (outage[1] - outage[0]) / 1000,
    medianWaitMs: percentile(unhindered, 0.5),
    p99WaitMs: percentile(unhindered, 0.99),
    p99WaitWithOutageMs: percentile(waits, 0.99),
  };
  await manager.stop('SIGTERM');
  console.log(JSON.stringify(result));
  process.exit(0);
}

void main();
