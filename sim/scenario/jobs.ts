/** The work that users submit. */
import { nodeCommand, type Submission } from '../../client';
import type { Resource } from '../../lib/resources';
import type { CommandJob } from '../../services/appmaster/job/command-job';
import { PROGRAM_FILE } from '../../services/appmaster/job/plan';
import { driverSize, planOf, plannedRequestOf } from '../../services/appmaster/job/submit';
import type { Dice } from '../world/dice';
import { type MasterPlan, workCommand } from './programs';

/** More than the faults of one run can use up. */
const MANY_ATTEMPTS = 50;
const PROGRAM = { name: PROGRAM_FILE, url: `heddle:sha256:${'0'.repeat(64)}` };

export interface Job {
  /** Each time that its user submits it anew, `#N` is added. */
  readonly name: string;
  readonly kind: 'command' | 'master' | 'array' | 'gang';
  readonly submission: Submission;
  /** Of an array. */
  readonly taskCount?: number;
  /** Whether anyone has asked to kill it. */
  isKilled?: boolean;
}

type Shape = Omit<Job, 'name' | 'kind'>;

function sizeOf(memoryMb: number): Resource {
  return { memoryMb, vcores: 1 };
}

function command(dice: Dice): Shape {
  const maxAppAttempts = dice.pick([1, 1, MANY_ATTEMPTS]);
  const exitStatus = maxAppAttempts === 1 ? dice.pick([0, 0, dice.between(1, 100)]) : 0;
  const work = { durationMs: dice.spread(200, 20_000), exitStatus, isStubborn: dice.chance(0.3) };
  return {
    submission: {
      kind: 'COMMAND',
      maxAppAttempts,
      resource: sizeOf(dice.pick([256, 512, 1024])),
      amContainerSpec: { command: workCommand(work), killGraceMs: 2000 },
    },
  };
}

function master(dice: Dice): Shape {
  const plan: MasterPlan = {
    resource: sizeOf(dice.pick([256, 512, 1024])),
    workers: Array.from({ length: dice.between(1, 3) }, () => ({
      durationMs: dice.spread(200, 10_000),
      exitStatus: dice.between(0, 100),
      isStubborn: dice.chance(0.3),
    })),
  };
  return {
    submission: {
      maxAppAttempts: MANY_ATTEMPTS,
      keepContainersAcrossApplicationAttempts: dice.chance(0.6),
      resource: { memoryMb: 256, vcores: 0 },
      amContainerSpec: { command: ['master', JSON.stringify(plan)] },
    },
  };
}

/** As `submitCommandJob` would submit it, but with nothing to upload. */
function builtIn(job: CommandJob): Submission {
  const plan = JSON.stringify(planOf({ ...job, killGraceMs: 1000 }, PROGRAM, []));
  return {
    maxAppAttempts: MANY_ATTEMPTS,
    resource: driverSize([], 0),
    plannedRequests: [plannedRequestOf(job)],
    amContainerSpec: {
      command: nodeCommand(PROGRAM_FILE, 'driver', PROGRAM.url),
      environment: { PLAN: plan },
    },
  };
}

function array(dice: Dice): Shape {
  const taskCount = dice.between(2, 8);
  const max = dice.between(1, 4);
  const submission = builtIn({
    command: ['task'],
    tasks: { kind: 'range', first: 1, last: taskCount },
    resource: sizeOf(dice.pick([160, 416])),
    executors: { min: dice.pick([undefined, 0, 1]), max },
    speculates: dice.chance(0.3),
  });
  return { taskCount, submission };
}

function gang(dice: Dice): Shape {
  const count = dice.between(2, 3);
  const work = { durationMs: dice.spread(200, 8000), exitStatus: 0, isStubborn: dice.chance(0.3) };
  const submission = builtIn({
    command: workCommand(work),
    tasks: { kind: 'replicas', count, onePerNode: count === 2 && dice.chance(0.5) },
    resource: sizeOf(count === 2 ? 512 : 384),
  });
  return { submission };
}

const SHAPES = { command, master, array, gang };

export function randomJob(dice: Dice, number: number): Job {
  const kind = dice.pick(['command', 'command', 'master', 'array', 'array', 'gang']);
  return { name: `${kind}-${number}`, kind, ...SHAPES[kind](dice) };
}
