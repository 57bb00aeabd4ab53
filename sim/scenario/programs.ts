/** What runs in containers. The drivers and the executors' loop are the real ones. */
import { AmRmClient, NmClient } from '../../client';
import { sleep } from '../../lib/async';
import { HeddleError } from '../../lib/errors';
import type { Resource } from '../../lib/resources';
import { takeCredentials } from '../../services/appmaster/container';
import { runDriver } from '../../services/appmaster/driver/start';
import { runExecutor } from '../../services/appmaster/executor/executor';
import type { TaskExecutor } from '../../services/appmaster/executor/task-executor';
import { PROGRAM_FILE } from '../../services/appmaster/job/plan';
import { joinGang } from '../../services/appmaster/rpc/member-service';
import type { Wrapper } from '../cluster/wrapper';
import { here } from '../world/world';

export interface Work {
  readonly durationMs: number;
  readonly exitStatus: number;
  /** Whether it ignores SIGTERM. */
  readonly isStubborn: boolean;
}

export interface MasterPlan {
  readonly resource: Resource;
  readonly workers: readonly Work[];
}

export function workCommand(work: Work): string[] {
  return ['work', JSON.stringify(work)];
}

async function doWork({ durationMs, exitStatus, isStubborn }: Work): Promise<number> {
  if (isStubborn) here().process.onSigterm = () => undefined;
  await sleep(durationMs);
  return exitStatus;
}

/**
 * A user's own AM. It runs each worker until it hears the status that the worker was to end with,
 * and waits for the end of whatever earlier attempts have left it.
 */
async function runMaster({ resource, workers }: MasterPlan): Promise<number> {
  const rm = await AmRmClient.register();
  const nodes = new NmClient(rm);
  const see = async (work: Work): Promise<void> => {
    const context = { command: workCommand(work), killGraceMs: 2000 };
    while ((await nodes.run({ resource }, context)).exitStatus !== work.exitStatus);
  };
  const kept: Promise<unknown>[] = [];
  rm.onKeptContainers((containers) => {
    here().world.count('container kept across attempts');
    // If the client fails meanwhile, the workers' waits say so.
    kept.push(...containers.map((container) => rm.waitForExit(container).catch(() => undefined)));
  });
  await Promise.all(workers.map(see));
  await Promise.all(kept);
  await rm.finish('SUCCEEDED');
  return 0;
}

function taskExecutor(wrapper: Wrapper): TaskExecutor {
  const { cluster } = wrapper.node;
  return {
    async run({ position }, signal) {
      await sleep(cluster.world.dice.spread(20, 4000), signal);
      cluster.tell('taskRan', wrapper, position);
      return { exitStatus: 0, diagnostics: '' };
    },
    stop: () => Promise.resolve(),
  };
}

/** A gang's member: the gate, then the program. */
async function runMember(work: Work): Promise<number> {
  const port = await joinGang(takeCredentials(), { freePort: 1, problem: '' });
  return port === undefined ? 1 : doWork(work);
}

function start(command: readonly string[], wrapper: Wrapper): Promise<number> {
  const last = command.at(-1) ?? '';
  if (command[0] === 'work') return doWork(JSON.parse(last) as Work);
  if (command[0] === 'master') return runMaster(JSON.parse(last) as MasterPlan);
  if (!command.includes(PROGRAM_FILE)) return runMember(JSON.parse(last) as Work);
  return last === 'executor' ? runExecutor(() => taskExecutor(wrapper)) : runDriver(last);
}

/** Returns the exit status. An expected failure ends the program, and any other is a bug. */
export async function runProgram(command: readonly string[], wrapper: Wrapper): Promise<number> {
  const { world } = wrapper.node.cluster;
  try {
    await sleep(world.dice.between(5, 150));
    return await start(command, wrapper);
  } catch (error) {
    if (!(error instanceof HeddleError) || error.reason === 'INTERNAL') throw error;
    world.trace(wrapper.containerId, () => `gives up: ${error.message}`);
    return 1;
  }
}
