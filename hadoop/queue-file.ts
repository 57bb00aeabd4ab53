/** What the readers of the two kinds of queue file share. */
import { checkQueues, type QueueProblem } from '../lib/queues/check';
import type { QueuesConfig } from '../lib/queues/config';
import { refuse, type Warnings } from './warnings';

export interface TranslatedQueues {
  /** Has passed `checkQueues`. */
  readonly config: QueuesConfig;
  readonly warnings: readonly string[];
}

type Subject = Omit<QueueProblem, 'severity' | 'message'>;

function keyOf({ queue, template, field, label, rule }: Subject): string {
  return JSON.stringify([queue, template ?? false, field, label ?? '', rule]);
}

/** Where each setting was written, for the problems that are found only in the finished queues. */
export class Origins {
  private readonly places = new Map<string, string>();

  constructor(private readonly top: string) {}

  /** Hands back `source`, so that reading a value can also note its place. */
  note<Source extends { readonly where: string } | undefined>(
    subject: Subject,
    source: Source,
  ): Source {
    if (source) this.places.set(keyOf(subject), source.where);
    return source;
  }

  /** Failing the setting's own place, that of its queue. */
  of(subject: Subject): string {
    const nearer = [subject, { ...subject, label: undefined }];
    const found = [...nearer, { queue: subject.queue, field: 'name' } as const]
      .map((candidate) => this.places.get(keyOf(candidate)))
      .find((where) => where !== undefined);
    return found ?? this.top;
  }
}

export function checked(
  config: QueuesConfig,
  origins: Origins,
  warnings: Warnings,
): TranslatedQueues {
  for (const problem of checkQueues(config)) {
    if (problem.severity === 'error') refuse(origins.of(problem), problem.message);
    warnings.add(origins.of(problem), problem.message);
  }
  return { config, warnings: warnings.list() };
}
