/** The driver's side of `heddle scale`, for a job of any kind. */
import type { ScaleRequest, ScaleResult } from '../../../client';
import { HeddleError, quote } from '../../../lib/errors';
import { log } from '../container';
import { checkExecutorRange } from '../job/executor-range';
import type { JournalEntry, ScaleEntry } from '../job/journal-format';
import type { ExecutorBounds } from './task-runner';

/** A job, or one group of a job file. */
export interface Scalable {
  /** Empty for a job that has no groups. */
  readonly group: string;
  /** Why it cannot be scaled now, if so. It completes "Group G …" or "The job …". */
  refusal?(): string | undefined;
  /** One that has no executors yet may ignore this, and ask `boundsOf` when it starts. */
  setBounds(bounds: ExecutorBounds): void;
  /** Its tasks that have no result, if no more can follow. */
  unfinished?(): number;
}

function refused(message: string): HeddleError {
  return new HeddleError('INVALID_REQUEST', message);
}

function subjectOf({ group }: Scalable): string {
  return group === '' ? 'The job' : `Group ${quote(group)}`;
}

function choose(parts: readonly Scalable[], group: string): Scalable[] {
  const named = parts.filter((part) => group === '' || part.group === group);
  if (named.length === 0) {
    const groups = parts.flatMap((part) => (part.group === '' ? [] : quote(part.group)));
    throw refused(
      groups.length === 0
        ? 'The job has no groups: leave out --group.'
        : `The job has no group ${quote(group)}. It has ${groups.join(', ')}.`,
    );
  }
  const willing = named.filter((part) => part.refusal?.() === undefined);
  if (willing.length > 0) return willing;
  throw refused(named.map((part) => `${subjectOf(part)} ${part.refusal?.() ?? ''}.`).join(' '));
}

function remarkOn(parts: readonly Scalable[], { group, executors }: ScaleRequest): string {
  const names = group === '' ? parts.filter((part) => part.group !== '') : [];
  const each = names.map((part) => quote(part.group)).join(', ');
  const small = parts.flatMap((part) => {
    const left = part.unfinished?.() ?? Infinity;
    const tasks = left === 1 ? '1 task' : `${left} tasks`;
    return left < executors ? `${subjectOf(part)} has only ${tasks} left, and takes no more.` : [];
  });
  const whose = names.length > 1 ? `each of the groups ${each}` : `group ${each}`;
  return [...(names.length > 0 ? [`That is for ${whose}.`] : []), ...small].join(' ');
}

export class Scaling {
  /** By group, where the empty name stands for all that are not named. */
  private readonly fixed = new Map<string, number>();
  private readonly parts: Promise<readonly Scalable[]>;
  /** Call it once, after `restore` has seen the whole journal. Requests wait until then. */
  offer: (parts: readonly Scalable[]) => void = () => undefined;

  /** `append` resolves once the entry is durable, and calls to it resolve in order. */
  constructor(private readonly append: (entry: ScaleEntry) => Promise<void>) {
    this.parts = new Promise((resolve) => (this.offer = resolve));
  }

  readonly restore = (entry: JournalEntry): void => {
    if (entry.kind !== 'scale') return;
    if (entry.group === '') this.fixed.clear();
    this.fixed.set(entry.group, entry.executors);
  };

  /** What was planned, unless a user has since asked for something else. */
  boundsOf(planned: ExecutorBounds, group = ''): ExecutorBounds {
    const max = this.fixed.get(group) ?? this.fixed.get('');
    return max === undefined ? planned : { max };
  }

  async scale(request: ScaleRequest, user: string): Promise<ScaleResult> {
    const { group, executors } = request;
    checkExecutorRange({ max: executors });
    const chosen = choose(await this.parts, group);
    const entry: ScaleEntry = { kind: 'scale', group, executors };
    await this.append(entry);
    this.restore(entry);
    // One may have ended while the entry was written.
    for (const part of chosen.filter((each) => each.refusal?.() === undefined)) {
      log(`${subjectOf(part)} is scaled to ${executors} executors by ${quote(user)}.`);
      part.setBounds({ max: executors });
    }
    return { remark: remarkOn(chosen, request) };
  }
}
