import fc from 'fast-check';
import type { MapStatus } from '../seam';
import { DagScheduler, IDLE_SHUFFLES, STAGE_ATTEMPTS } from './dag-scheduler';
import { preferredNodes } from './map-outputs';
import type { JobFailure, StageRun } from './types';

interface Stage {
  key: string;
  name: string;
  taskCount: number;
  parents: Stage[];
}

const stage = (key: string, taskCount: number, ...parents: Stage[]) => ({
  key,
  name: key,
  taskCount,
  parents,
});
const upTo = (count: number) => Array.from({ length: count }, (_, n) => n);

/** A cluster in which files are names, and every effect is checked as it comes. */
class World {
  readonly runs = new Map<number, StageRun<Stage> & { left: Set<number> }>();
  readonly files = new Map<string, MapStatus>();
  readonly delivered = new Map<number, number[]>();
  readonly ended = new Map<number, JobFailure | undefined>();
  readonly underWay = new Set<number>();
  private events: string[] = [];
  private launches = 0;

  readonly dag = new DagScheduler<Stage>({
    startRun: (run) => {
      expect(this.underWay).toContain(run.number);
      expect(run.inputs.map((statuses) => statuses.map(({ name }) => name.split('#')[0]))).toEqual(
        run.stage.parents.map(({ key, taskCount }) => upTo(taskCount).map((n) => `${key}.${n}`)),
      );
      this.runs.set(run.id, { ...run, left: new Set(run.partitions) });
      this.events.push(`run ${run.stage.key} ${run.partitions.join()}`);
    },
    cancelRun: (id) => {
      this.events.push(`cancel ${this.runs.get(id)!.stage.key}`);
      this.runs.delete(id);
    },
    deliver: (job, partition) => this.delivered.get(job)!.push(partition),
    endJob: (job, failure) => {
      expect(this.ended.has(job)).toBe(false);
      this.ended.set(job, failure);
      this.events.push(`job ${job} ${failure?.message ?? 'done'}`);
    },
    discard: (outputs) => outputs.forEach(({ name }) => this.files.delete(name)),
    stageStarted: (number) => {
      expect(this.underWay).not.toContain(number);
      this.underWay.add(number);
    },
    stageEnded: (number) => expect(this.underWay.delete(number)).toBe(true),
    outputLost: (node, tasks) => this.events.push(`lost ${tasks} on ${node}`),
  });

  /** What has happened since the last call. */
  news() {
    return this.events.splice(0);
  }

  submit(job: number, last: Stage, partitions = upTo(last.taskCount)) {
    this.delivered.set(job, []);
    this.dag.submit(job, last, partitions);
  }

  runOf(key: string) {
    return [...this.runs.values()].find((run) => run.stage.key === key)!;
  }

  complete(run: ReturnType<World['runOf']>, partition: number, location: string) {
    run.left.delete(partition);
    if (run.left.size === 0) this.runs.delete(run.id);
    if (!run.isMap) {
      this.dag.resultArrived(run.id, partition, new Uint8Array());
      return;
    }
    const name = `${run.stage.key}.${partition}#${this.launches++}`;
    this.files.set(name, { location, name, sizes: [] });
    this.dag.mapSucceeded(run.id, partition, this.files.get(name)!);
  }

  /** Even partitions run on node a, and odd ones on b. */
  finish(key: string, partitions?: number[]) {
    const run = this.runOf(key);
    for (const each of partitions ?? [...run.left]) this.complete(run, each, 'ab'[each % 2]!);
  }
}

const map = stage('map', 4);
const reduce = stage('reduce', 3, map);
let world: World;
beforeEach(() => (world = new World()));

test('a stage waits for all of its parents, which run side by side, and each only once', () => {
  const [left, right] = [stage('left', 1, map), stage('right', 2, map)];
  world.submit(1, stage('join', 2, left, right, left));
  expect(world.news()).toEqual(['run map 0,1,2,3']);
  world.finish('map', [3, 0]);
  expect(world.dag.progress(() => 2)).toEqual([{ stage: 0, succeeded: 2, failed: 0, running: 2 }]);
  world.finish('map');
  world.finish('right');
  expect(world.news()).toEqual(['run left 0', 'run right 0,1']);
  world.finish('left');
  expect(world.runOf('join').number).toBe(3);
  world.finish('join');
  expect(world.news()).toEqual(['run join 0,1', 'job 1 done']);
});

test('jobs share a shuffle while it runs and after, and compute only what they ask for', () => {
  world.submit(1, reduce, [0]);
  world.submit(2, reduce, [2]);
  world.dag.cancel(1);
  world.finish('map');
  world.finish('reduce');
  world.submit(3, reduce, [1, 2]);
  world.submit(4, reduce, []);
  expect(world.news().join('; ')).toBe(
    'run map 0,1,2,3; run reduce 2; job 2 done; run reduce 1,2; job 4 done',
  );
});

test('a parent with no tasks is complete', () => {
  world.submit(1, stage('reduce', 1, stage('nothing', 0)));
  expect(world.news()).toEqual(['run reduce 0']);
});

test("a lost node's output is recomputed at once, and finished results stand", () => {
  world.submit(1, reduce);
  world.finish('map');
  world.finish('reduce', [1]);
  const cancelled = world.runOf('reduce');
  world.news();
  world.dag.nodeLost('c');
  world.dag.nodeLost('b');
  expect(world.news()).toEqual(['lost 2 on b', 'run map 1,3', 'cancel reduce']);
  world.dag.fetchFailed(cancelled.id, 'a', 'late');
  world.complete(cancelled, 0, 'a');
  world.finish('map');
  world.finish('reduce');
  expect(world.news()).toEqual(['run reduce 0,2', 'job 1 done']);
  expect(world.delivered.get(1)).toEqual([1, 0, 2]);
});

test('output that is lost while its stage runs does not wait for the rest of the stage', () => {
  world.submit(1, reduce);
  world.finish('map', [0, 1]);
  world.dag.nodeLost('a');
  expect(world.news()).toEqual(['run map 0,1,2,3', 'lost 1 on a', 'run map 0']);
});

test('lost output that nothing needs is not recomputed', () => {
  world.submit(1, stage('last', 1, stage('middle', 1, map)));
  world.finish('map');
  world.finish('middle');
  world.news();
  world.dag.nodeLost('b');
  expect(world.news()).toEqual(['lost 2 on b']);
  world.dag.nodeLost('a');
  expect(world.news()).toEqual(['lost 3 on a', 'run map 0,1,2,3', 'cancel last']);
});

test('the fourth fetch failure in a row fails a stage, and lost nodes do not count', () => {
  world.submit(1, reduce);
  for (let attempt = 1; attempt <= STAGE_ATTEMPTS; attempt++) {
    world.finish('map');
    world.dag.nodeLost('a');
    world.finish('map');
    expect(world.ended.size).toBe(0);
    world.dag.fetchFailed(world.runOf('reduce').id, 'b', 'It refused.');
  }
  expect(world.ended.get(1)).toEqual({
    message: 'Stage 1 (reduce) could not fetch its input 4 times in a row. It refused.',
  });
  expect(world.runs.size).toBe(0);
});

test('a stage that completes has its attempts back', () => {
  const middle = stage('middle', 1, map);
  world.submit(1, stage('last', 1, middle));
  for (let round = 0; round < 2; round++) {
    for (let attempt = 1; attempt < STAGE_ATTEMPTS; attempt++) {
      world.finish('map');
      world.dag.fetchFailed(world.runOf('middle').id, 'b', '');
    }
    world.finish('map');
    world.finish('middle');
    world.dag.nodeLost('a');
  }
  expect(world.ended.size).toBe(0);
});

test('a failed task fails the jobs that wait for it and no other, and a later job tries again', () => {
  world.submit(1, stage('join', 1, map, stage('sibling', 1)));
  world.submit(2, reduce);
  world.submit(3, stage('apart', 1));
  world.finish('map', [0]);
  world.news();
  world.dag.runFailed(world.runOf('map').id, { message: 'threw' });
  expect(world.news()).toEqual(['cancel map', 'job 1 threw', 'job 2 threw', 'cancel sibling']);
  world.submit(4, reduce);
  expect(world.news()).toEqual(['run map 1,2,3']);
});

test.each(['one action', 'an action for each step'])(
  'an iteration in %s keeps few files, and never recomputes what every step reads',
  (how) => {
    const steps = [stage('step 0', 1, map)];
    for (let n = 1; n < 40; n++) steps.push(stage(`step ${n}`, 1, steps.at(-1)!, map));
    for (const [job, step] of (how === 'one action' ? steps.slice(-1) : steps).entries()) {
      world.submit(job, stage('count', 1, step));
      for (const run of world.runs.values()) {
        world.finish(run.stage.key);
        expect(world.files.size).toBeLessThanOrEqual(map.taskCount + IDLE_SHUFFLES + 1);
      }
    }
    expect(world.news().filter((line) => /^run (map|step)/.test(line))).toHaveLength(41);
  },
);

test('a chain of stages may be longer than the stack is deep', () => {
  const last = upTo(20_000).reduce((parent, n) => stage(`${n}`, 1, parent), map);
  world.submit(1, last);
  expect(world.news()).toEqual(['run map 0,1,2,3']);
});

test('a reducer prefers the nodes that hold a fifth of its input, if that is worth a wait', () => {
  const on = (location: string, ...megabytes: number[]) => ({
    location,
    name: '',
    sizes: megabytes.map((each) => each * 2 ** 20),
  });
  const parents = [
    [on('a', 50, 1), on('b', 19, 9)],
    [on('c', 11, 0), on('c', 20, 0)],
  ];
  expect(preferredNodes(parents, 0, 2)).toEqual(['a', 'c']);
  expect(preferredNodes(parents, 1, 2)).toEqual([]);
});

test('whatever is lost, failed or cancelled, every job ends with each of its results once', () => {
  const pick = fc.nat(1000);
  const shapes = fc.array(fc.tuple(fc.nat(3), fc.array(pick, { maxLength: 2 })), {
    minLength: 1,
    maxLength: 16,
  });
  const kinds = fc.oneof(
    { weight: 3, arbitrary: fc.constant('task') },
    { weight: 2, arbitrary: fc.constantFrom('submit', 'submit', 'lose', 'wipe', 'cancel', 'fail') },
  );
  const steps = fc.array(fc.tuple(kinds, pick, pick), { maxLength: 150, size: 'max' });
  const property = fc.property(shapes, steps, (shape, script) => {
    world = new World();
    const stages: Stage[] = [];
    const among = <T>(items: T[], choice: number) => items[choice % items.length];
    for (const [count, parents] of shape) {
      const chosen = parents.flatMap((choice) => among(stages, choice) ?? []);
      stages.push(stage(`s${stages.length}`, count, ...chosen));
    }
    const jobs: Stage[] = [];
    const cancelled = new Set<number>();
    /** Files that are gone without the scheduler's knowing. */
    const wiped = new Set<string>();
    const runTask = (choice: number, node: string) => {
      const run = among([...world.runs.values()], choice);
      const gone = run?.inputs.flat().find(({ name }) => wiped.has(name));
      if (run && gone) world.dag.fetchFailed(run.id, gone.location, 'Gone.');
      else if (run) world.complete(run, among([...run.left], choice)!, node);
    };
    const check = () => {
      const runs = [...world.runs.values()];
      const tasks = runs.flatMap(({ number, left }) => [...left].map((n) => `${number}.${n}`));
      const discarded = runs
        .flatMap(({ inputs }) => inputs.flat())
        .filter(({ name }) => !world.files.has(name));
      const isWaiting = jobs.some((_, job) => !world.ended.has(job) && !cancelled.has(job));
      expect([new Set(tasks).size, discarded, runs.length > 0]).toEqual([
        tasks.length,
        [],
        isWaiting,
      ]);
    };
    for (const [kind, first, second] of script) {
      const node = 'abc'[second % 3]!;
      const run = among([...world.runs.values()], first);
      if (kind === 'task') runTask(first, node);
      else if (kind === 'submit') world.submit(jobs.push(among(stages, first)!) - 1, jobs.at(-1)!);
      else if (kind === 'lose') world.dag.nodeLost(node);
      else if (kind === 'fail' && run) world.dag.runFailed(run.id, { message: 'threw' });
      else if (kind === 'cancel' && jobs.length > 0) {
        cancelled.add(first % jobs.length);
        world.dag.cancel(first % jobs.length);
      } else if (kind === 'wipe') {
        for (const { name, location } of world.files.values())
          if (location === node) wiped.add(name);
      }
      check();
    }
    for (let step = 0; world.runs.size > 0; step++) {
      expect(step).toBeLessThan(1000);
      runTask(step, 'a');
      check();
    }
    for (const [job, { taskCount }] of jobs.entries()) {
      const delivered = world.delivered.get(job)!.sort();
      const failure = world.ended.get(job);
      if (failure) expect(failure.message).toMatch(/^threw$|4 times in a row/);
      expect(delivered).toEqual(
        failure || cancelled.has(job) ? [...new Set(delivered)] : upTo(taskCount),
      );
    }
    expect(world.underWay.size).toBe(0);
    const kept = new Set([...world.files.keys()].map((name) => name.split('.')[0]));
    expect(kept.size).toBeLessThanOrEqual(IDLE_SHUFFLES);
  });
  fc.assert(property, { seed: 5, numRuns: 60 });
});

test('the share that is done counts each stage the same, and falls when output is lost', () => {
  const world = new World();
  expect(world.dag.shareDone()).toBeUndefined();
  world.submit(1, stage('reduce', 2, stage('map', 4)));
  const map = world.runOf('map');
  const shares = upTo(4).map((partition) => {
    world.complete(map, partition, partition === 0 ? 'a' : 'b');
    return world.dag.shareDone();
  });
  expect(shares).toEqual([0.125, 0.25, 0.375, 0.5]);
  world.complete(world.runOf('reduce'), 0, 'b');
  expect(world.dag.shareDone()).toBe(0.75);
  world.dag.nodeLost('a');
  expect(world.dag.shareDone()).toBe(0.625);
});
