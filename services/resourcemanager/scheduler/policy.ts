import type { SchedulerApplication } from './application';
import type { Vector } from './vector';

/** Who goes first and how much they may hold. The engine does the rest. */
export interface Policy {
  /** The queue that a submission goes to. Throws if there is none. */
  queueFor(requested: string | undefined): string;
  /** Negative if `a` is served first. Never 0 for two applications. */
  compareApplications(a: SchedulerApplication, b: SchedulerApplication): number;
  /** What ApplicationMasters may hold together. The first one is let in regardless. */
  masterLimit(clusterTotal: Vector): Vector;
}
