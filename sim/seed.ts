/** One run: a cluster comes up, work and faults arrive, the faults end, and everything must finish. */
import process from 'node:process';
import { setImmediate } from 'node:timers/promises';
import { checkEndings, unfinished } from './checks/endings';
import { checkFencing } from './checks/fencing';
import { Results } from './checks/results';
import { Room } from './checks/room';
import { checkSubmissions } from './checks/submissions';
import { Survival } from './checks/survival';
import { Truth } from './checks/truth';
import { Cluster } from './cluster/cluster';
import { describeMessage } from './describe';
import { Faults } from './scenario/faults';
import { randomJob } from './scenario/jobs';
import { Operator } from './scenario/operator';
import { randomSetup } from './scenario/setup';
import { Users } from './scenario/users';
import { World } from './world/world';

/** How long after the last fault all work must have ended, and then all room be free. */
const FINISH_WITHIN_MS = 600_000;
const CLEAR_WITHIN_MS = 120_000;
const LOOK_EVERY_MS = 2000;

async function bringUp(cluster: Cluster, users: Users): Promise<void> {
  const { world, nodes } = cluster;
  const isUp = await world.run(10_000, () => cluster.joinToken !== '');
  for (const node of nodes) node.start();
  users.enrol();
  if (!isUp || !(await world.run(20_000, () => users.busy === 0)))
    world.fail('bug', 'The cluster did not come up.');
}

async function until(world: World, withinMs: number, isDone: () => boolean): Promise<boolean> {
  const deadlineMs = world.nowMs + withinMs;
  while (!world.violation && world.nowMs < deadlineMs) {
    if (isDone()) return true;
    await world.run(world.nowMs + LOOK_EVERY_MS);
  }
  return false;
}

async function play(world: World): Promise<void> {
  const { dice } = world;
  const setup = randomSetup(dice);
  world.trace('SETUP', () => describeMessage({ ...setup, queues: setup.queues.config.scheduler }));
  world.count(setup.queues.config.scheduler === 'fair' ? 'Fair scheduler' : 'Capacity scheduler');
  const cluster = new Cluster(world, setup);
  const users = new Users(cluster);
  const operator = new Operator(cluster, users);
  const faults = new Faults(cluster, operator);
  const truth = new Truth(cluster, users, faults);
  checkSubmissions(truth);
  new Survival(truth);
  const room = new Room(truth);
  checkFencing(truth);
  const results = new Results(truth);
  truth.listen();
  await bringUp(cluster, users);

  const stormMs = dice.between(10_000, 40_000);
  const jobCount = dice.between(2, 6);
  for (let number = 1; number <= jobCount; number++) {
    const job = randomJob(dice, number);
    world.after(dice.between(0, stormMs * 0.7), undefined, () => users.submit(job));
  }
  faults.unleash(stormMs);
  await world.run(world.nowMs + stormMs);
  faults.heal();

  const hasFinished = (): boolean => {
    operator.undrain();
    return users.busy === 0 && [...truth.applications.values()].every(({ outcome }) => outcome);
  };
  if (!(await until(world, FINISH_WITHIN_MS, hasFinished)))
    world.fail(5, `These have not finished: ${unfinished(truth).join(' ') || 'some clients.'}`);
  if (!(await until(world, CLEAR_WITHIN_MS, () => room.leftovers().length === 0)))
    world.fail(3, `All work has ended, but ${room.leftovers().join(', and ')}.`);
  checkEndings(truth, results);
}

/** With `lines`, the trace is kept there. */
export async function runSeed(seed: number, lines?: string[]): Promise<World> {
  const world = new World(seed, lines);
  // It would end a real process. Node reports it only once the real event loop turns.
  const onRejection = (error: unknown): void => world.bug('A rejection was not handled', error);
  process.on('unhandledRejection', onRejection);
  try {
    await play(world);
    await setImmediate();
  } finally {
    process.off('unhandledRejection', onRejection);
  }
  return world;
}
