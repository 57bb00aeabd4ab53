/** A job of named groups with needs between them, as a submitter describes it. */
import type { CommandJob } from '../job/command-job';
import type { Carried } from '../job/journal-format';

export const GROUPS_APPLICATION_TYPE = 'heddle-groups';

export const GROUP_LIMITS = {
  groups: 200,
  /** That one group passes on. Their list is held in the driver's memory. */
  passedFiles: 100_000,
  /** A needed group's file that `each-line` reads, which the driver has no size for in advance. */
  keptLinesBytes: 16 * 1024 * 1024,
} as const;

/** It names a folder, and is typed in commands. */
export const GROUP_NAME = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$/;

/** Tasks that are known only once a needed group has kept its files. */
export interface KeptInputs {
  readonly kind: 'kept';
  readonly group: string;
  readonly each: 'file' | 'line';
  /** It starts with the group's name. For files, it is a pattern. */
  readonly path: string;
}

type ApplicationFields = 'name' | 'queue' | 'priority' | 'lifetimeMs' | 'acls';

export interface Group extends Omit<CommandJob, ApplicationFields | 'tasks'> {
  readonly name: string;
  readonly needs: readonly string[];
  readonly tasks: CommandJob['tasks'] | KeptInputs;
  /** Differs between groups whose tasks differ, position by position. */
  readonly tasksKey: string;
  /** Whether every kept file goes under its task's folder. */
  readonly byTask: boolean;
  /** What an earlier application has done of it. */
  readonly carried?: Carried | undefined;
}

export interface GroupJob extends Pick<CommandJob, ApplicationFields | 'label'> {
  /** Their needs name only each other, and form no cycle. A group's place is its stage. */
  readonly groups: readonly Group[];
}
