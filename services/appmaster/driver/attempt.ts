/** What every kind of job is given by the attempt that runs it. */
import { type AmRmClient, type ContainerLaunchContext, nodeCommand } from '../../../client';
import type { Route } from '../../../lib/rpc/service';
import {
  type DriverPass,
  type ExecutorCredentials,
  type JobPlan,
  PLAN_FILE,
  PROGRAM_FILE,
  SHIPPED_FOLDER,
} from '../job/plan';
import type { Scaling } from './scaling';

export interface Attempt {
  readonly rm: AmRmClient;
  readonly plan: JobPlan;
  readonly planUrl: string;
  /** Every kind of job must `offer` its parts to this. */
  readonly scaling: Scaling;
  /** Call it once, before any container is launched. */
  readonly serve: (routes: readonly Route[]) => void;
  /** What lets one executor or member reach this driver. */
  readonly passFor: (id: number) => DriverPass;
}

/** The same for a job whose plan is of another kind. */
export type Hosting = Omit<Attempt, 'plan' | 'planUrl'>;

/** The job's variables are in the plan, not here: NODE_OPTIONS or PATH are for its tasks alone. */
export function executorContext(
  { rm, plan, planUrl, passFor }: Attempt,
  executorId: number,
): ContainerLaunchContext {
  const credentials: ExecutorCredentials = { ...passFor(executorId), fileToken: rm.fileToken };
  return {
    command: nodeCommand(PROGRAM_FILE, 'executor'),
    tokens: Buffer.from(JSON.stringify(credentials)),
    localResources: [
      plan.program,
      { name: PLAN_FILE, url: planUrl },
      ...plan.files.map((file) => ({ ...file, name: `${SHIPPED_FOLDER}/${file.name}` })),
    ],
    killGraceMs: plan.task.killGraceMs,
  };
}
