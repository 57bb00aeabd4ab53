/** What travels with a job of groups to its driver. Both are one release, so it may change. */
import type { GroupFacts } from '../job/journal-format';
import type { JobPlan } from '../job/plan';
import type { KeptInputs } from './group-job';

export interface GroupPlan {
  readonly name: string;
  readonly needs: readonly string[];
  readonly label?: string | undefined;
  readonly facts: GroupFacts;
  readonly job: JobPlan;
  /** Of `job`, for its executors. A gang has none. */
  readonly jobUrl: string;
  /** If present, `job.tasks` is an empty list that these fill. */
  readonly keptInputs?: KeptInputs | undefined;
}

/** A group's place is its stage. */
export interface GroupsPlan {
  readonly groups: readonly GroupPlan[];
}
