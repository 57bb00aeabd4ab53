import type { PreemptionConfig, QueueSettings, QueuesConfig } from './config';

/** Something wrong in a set of queues, with enough of its place for a reader to find the line. */
export interface QueueProblem {
  /** A warning is for what works, but hardly as its author meant. */
  readonly severity: 'error' | 'warning';
  /** A full path. Undefined for what belongs to no queue. */
  readonly queue?: string | undefined;
  /** The field is in that queue's template. */
  readonly template?: boolean | undefined;
  /** `children` is the queue's list of them, as for a wrong sum. */
  readonly field:
    | keyof QueueSettings
    | 'name'
    | 'children'
    | 'template'
    | Exclude<keyof QueuesConfig, 'root' | 'preemption'>
    | `preemption.${keyof PreemptionConfig}`;
  /** The `capacity`, `maximum` or `children` are those for this label. */
  readonly label?: string | undefined;
  /** For `placement`: the rule's index. */
  readonly rule?: number | undefined;
  /** Whole sentences that name the queue and suit any format. They follow "file, line 3: ". */
  readonly message: string;
}

export type Report = (problem: QueueProblem) => void;

/** Dots divide a path, `%` starts a placeholder, and the rest would be unsafe in lists and URLs. */
export const QUEUE_NAME = /^[^\s\p{C}.,/\\%]{1,128}$/u;

/** Ends the name of a field or queue in a message. */
export function forLabel(label: string): string {
  if (label === '') return '';
  return label === '*' ? ' for other labels' : ` for the label ${label}`;
}
