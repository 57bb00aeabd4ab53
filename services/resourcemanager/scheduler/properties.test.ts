/** HEDDLE_SEEDS and HEDDLE_FIRST_SEED choose other seeds than usual. A failure names its seed. */
import assert from 'node:assert/strict';
import type { QueueConfig, QueuesConfig } from '../../../lib/queues/config';
import { percent, weight } from '../../../lib/queues/defaults';
import type { SettingChange } from '../../../lib/queues/setting-names';
import { heldBy } from './accounts';
import { admissionRefusals } from './admission';
import type { Ask } from './ask';
import { slotsIn } from './claims';
import { localityOn } from './placement';
import { applicationsOf, audit } from './testing/audit';
import { cluster, end, load, queueReport, queues, type Sketch } from './testing/queues';
import { Dice, World } from './testing/random-world';
import { exceeds } from './vector';

const SEEDS = Number(process.env.HEDDLE_SEEDS ?? 20);

const FIRST_SEED = Number(process.env.HEDDLE_FIRST_SEED ?? 0);

function forEachSeed(check: (seed: number) => void) {
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
    try {
      check(seed);
    } catch (error) {
      throw new Error(`Seed ${seed}: ${(error as Error).stack}`, { cause: error });
    }
  }
}

const waitingAsks = (world: World) =>
  applicationsOf(world.engine).flatMap(({ asks }) =>
    [...asks.values()].filter(({ count }) => count > 0),
  );
const sharesOf = ({ engine }: World) =>
  [...engine.partitions.values()].flatMap((partition) => engine.root.shareOf(partition).subtree);

/** By a scan of every node, without the engine's indexes, lanes or sleepers. */
function couldRunNow({ engine }: World, ask: Ask) {
  const { share } = ask.seat;
  const { pool } = ask.partition;
  const slots = [...pool.nodes].reduce(
    (sum, node) => sum + (localityOn(ask, node) ? slotsIn(ask, node.free) : 0),
    0,
  );
  const tight = ({ maximum }) =>
    pool.total.map((total, index) =>
      (maximum[index] ?? 0) < total ? (maximum[index] ?? 0) : Infinity,
    );
  const claimed = share.lineage.some(
    ({ heldFor, closedFor }) => (heldFor ?? closedFor ?? ask) !== ask,
  );
  return (
    slots >= ask.step &&
    !claimed &&
    share.lineage.every((each) => !exceeds(each.used, ask.size, ask.step, tight(each))) &&
    (!engine.policy.limitsUsers(share) || engine.policy.refusals(ask).length === 0)
  );
}

function checkNothingIdles(world: World) {
  const { engine, rm } = world;
  if (rm.core.state.awaitedNodes.size > 0) return;
  for (const ask of waitingAsks(world)) {
    if (ask.application.phase !== 'admitted' || !couldRunNow(world, ask)) continue;
    const delayEndsMs =
      ask.avoid?.untilMs ?? ask.passingSinceMs! + 2 * engine.settings.localityDelayMs;
    assert.ok(
      rm.nowMs < delayEndsMs,
      `${ask.application.spec.id} waits beside room that it could use`,
    );
  }
}

test('the books balance, no node or maximum is exceeded, no room idles, and whatever waits has a reason', () => {
  let grants = 0;
  forEachSeed((seed) => {
    const world = new World(seed);
    for (let step = 0; step < 150; step++) {
      const before = new Map(sharesOf(world).map((share) => [share, heldBy(share)]));
      const shrank = world.act();
      audit(world.rm);
      for (const share of shrank ? [] : sharesOf(world)) {
        heldBy(share).forEach((amount, index) => {
          assert.ok(
            amount <= Math.max(share.maximum[index] ?? 0, before.get(share)?.[index] ?? 0),
            `${share.queue.path} is within its maximum`,
          );
        });
      }
      checkNothingIdles(world);
      if (step % 5 > 0) continue;
      world.rm.pass(200);
      for (const { application } of waitingAsks(world)) {
        const recovering = world.rm.core.state.awaitedNodes.size > 0;
        assert.ok(
          recovering ||
            application.phase === 'admitted' ||
            admissionRefusals(world.engine, application).length > 0,
          'an application is let in when it may be',
        );
        assert.notDeepEqual(
          world.rm.core.explain(world.admin, application.spec.id),
          [],
          `why says nothing of ${application.spec.id}`,
        );
      }
    }
    grants += world.engine.serial;
    for (const { id } of world.jobs) world.rm.core.kill(world.admin, id, '');
    world.rm.pass(61_000);
    audit(world.rm);
    assert.deepEqual(
      [
        world.rm.usedMb,
        applicationsOf(world.engine),
        [...world.engine.partitions.values()].flatMap(({ shapes }) => [...shapes.keys()]),
      ],
      [0, [], []],
    );
  });
  expect(grants).toBeGreaterThan(SEEDS * 30);
});

function applied(config: QueuesConfig, change: SettingChange): QueuesConfig {
  if (change.setting === 'userMaxRunningApplications') {
    return {
      ...config,
      userMaxRunningApplications: {
        ...config.userMaxRunningApplications,
        [change.user]: change.value,
      },
    };
  }
  const edit = (queue: QueueConfig, path: string): QueueConfig => {
    const labelled = change.setting === 'maximum' && change.label !== '';
    const value = labelled
      ? { labelBounds: { [change.label]: { capacity: percent(0), maximum: change.value } } }
      : { [change.setting]: change.value };
    const settings = path === change.queue ? { ...queue.settings, ...value } : queue.settings;
    return {
      ...queue,
      settings,
      children: queue.children?.map((child) => edit(child, `${path}.${child.name}`)),
    };
  };
  return { ...config, root: edit(config.root, 'root') };
}

test('applying a remedy from why removes that blocker', () => {
  const cleared = new Set<string>();
  forEachSeed((seed) => {
    const world = new World(seed);
    const { rm } = world;
    for (let step = 0; step < 120; step++) {
      world.act();
      const application = step % 10 === 9 ? waitingAsks(world).at(-1)?.application : undefined;
      if (
        !application ||
        [...application.asks.values()].filter(({ count }) => count > 0).length > 1
      )
        continue;
      // A refresh drops reservations, which changes the figures. So look after one.
      const explain = (config: QueuesConfig) => {
        rm.core.refreshQueues({ ...rm.queues, config });
        return rm.core.state.scheduler.explain(application);
      };
      for (const { kind, changes = [], message } of explain(rm.queues.config)) {
        if (changes.length === 0) continue;
        const subject = (change: SettingChange) =>
          `${change.setting} ${'queue' in change ? change.queue : ''}`;
        const left = explain(changes.reduce(applied, rm.queues.config)).filter(
          (finding) =>
            finding.kind === kind &&
            (kind === 'am-share' ||
              kind === 'user-limit' ||
              subject(finding.changes![0]!) === subject(changes[0]!)),
        );
        assert.deepEqual(
          left.map((finding) => finding.message),
          [],
          `${message} ${JSON.stringify(changes)}`,
        );
        cleared.add(kind);
      }
      explain(rm.queues.config);
    }
  });
  expect([...cleared].sort()).toEqual([
    'am-share',
    'application-limit',
    'queue-maximum',
    'user-limit',
  ]);
});

/** A tree of weights with every leaf's expected part of the cluster. */
function weightedTree(
  dice: Dice,
  part: number,
  path: string,
  parts: Map<string, number>,
): Record<string, Sketch> {
  const weights = Array.from({ length: 2 + dice.below(2) }, () => 1 + dice.below(4));
  const sum = weights.reduce((a, b) => a + b);
  return Object.fromEntries(
    weights.map((own, index) => {
      const [name, ownPart] = [`q${index}`, (part * own) / sum];
      const sketch = {
        capacity: weight(own),
        weight: own,
        fairShareThreshold: 1,
        fairShareTimeoutMs: 0,
      };
      if (path === '' && dice.oneIn(2))
        return [name, { ...sketch, queues: weightedTree(dice, ownPart, `${name}.`, parts) }];
      parts.set(path + name, ownPart);
      return [name, sketch];
    }),
  );
}

function saturated(seed: number, extras = {}) {
  const dice = new Dice(seed);
  const parts = new Map<string, number>();
  const scheduler = dice.pick(['capacity', 'fair'] as const);
  const withoutMinimums = (sketches: Record<string, Sketch>): Record<string, Sketch> =>
    Object.fromEntries(
      Object.entries(sketches).map(([name, sketch]) => [
        name,
        {
          ...sketch,
          capacity: percent(0),
          queues: sketch.queues && withoutMinimums(sketch.queues),
        },
      ]),
    );
  const tree = weightedTree(dice, 1, '', parts);
  const rm = cluster(
    queues(scheduler, scheduler === 'fair' ? withoutMinimums(tree) : tree, extras),
    [16, 16, 16, 16, 16, 16],
  );
  const masters = [...parts.keys()].map((path) => {
    const sizeMb = dice.pick([1, 1, 2]);
    return Object.assign(load(rm, path, 1000, sizeMb), { path });
  });
  const worstGapMb = () =>
    Math.max(
      ...[...parts].map(([path, part]) =>
        Math.abs(queueReport(rm, path).used.memoryMb - part * 96),
      ),
    );
  return { dice, rm, masters, worstGapMb };
}

test('as containers end, every queue converges on its share', () => {
  forEachSeed((seed) => {
    const { dice, rm, masters, worstGapMb } = saturated(seed);
    assert.ok(worstGapMb() > 10, 'the first queue starts with everything');
    for (let round = 0; round < 3; round++) {
      for (const master of masters) {
        const ending = master.held.splice(0);
        while (ending.length > 0) end(rm, ...ending.splice(dice.below(ending.length), 1));
        for (const other of masters) other.held.push(...other.run());
      }
    }
    // Two containers of the larger size: one of a queue's own, and one of its parent's.
    assert.ok(worstGapMb() <= 4, `a queue is ${worstGapMb()} MB from its share`);
  });
});

test('with no container ending by itself, preemption brings the shares about and then stops for good', () => {
  forEachSeed((seed) => {
    const { rm, masters } = saturated(seed, { preemption: { graceMs: 2000 } });
    const { engine } = rm.core.state.scheduler;
    const serve = () => masters.forEach((master) => master.run());
    rm.pass(20_000, serve);
    // YARN's fair shares are rounded up, and one queue may bear all that they promise too much.
    const promisedMb = masters.reduce(
      (sum, { path }) => sum + (queueReport(rm, path).fairShare?.memoryMb ?? 0),
      0,
    );
    const slackMb = 4 + Math.max(1, promisedMb - 96);
    for (const { path } of masters) {
      const { used, guaranteed, fairShare } = queueReport(rm, path);
      assert.ok(
        used.memoryMb >= (fairShare ?? guaranteed).memoryMb - slackMb,
        `${path} has ${used.memoryMb} MB`,
      );
    }
    const grantsSoFar = engine.serial;
    rm.pass(20_000, serve);
    assert.equal(engine.serial, grantsSoFar, 'preemption goes on');
    audit(rm);
  });
});

test('under any queues and loads, preemption stops when nothing else changes', () => {
  forEachSeed((seed) => {
    const world = new World(seed);
    for (let step = 0; step < 80; step++) world.act();
    const quietFor = (milliseconds: number) => {
      const before = world.engine.serial;
      world.rm.pass(milliseconds, () => world.serveMasters());
      return world.engine.serial === before;
    };
    assert.ok(
      [1, 2, 3, 4, 5].some(() => quietFor(20_000)),
      'containers are still being granted',
    );
  });
});
