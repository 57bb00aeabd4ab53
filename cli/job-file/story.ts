/** How each group of a job stands, from its journal, and the closing summary of them. */
import type { ApplicationReport } from '../../client';
import { GROUPS_APPLICATION_TYPE } from '../../services/appmaster/groups/group-job';
import type { GangEnd, JournalEntry, StageEnd, StageEntry } from '../../services/appmaster/job';
import { countsOf, failureLines, headlineOf, Tally } from '../jobs/verdict';
import { withKeysForFlags } from './wording';

/** Over all groups. */
const FAILURES_NAMED = 20;

export function hasGroups(report: ApplicationReport): boolean {
  return report.applicationType === GROUPS_APPLICATION_TYPE;
}

export class GroupStory {
  readonly tally = new Tally();
  end: StageEnd | undefined;
  /** The last, if the gang's programs had started by then. */
  gangEnd: GangEnd | undefined;
  private gangIsRunning = false;

  constructor(readonly entry: StageEntry) {
    this.tally.total = entry.taskCount;
    this.tally.succeeded = entry.group?.carried?.succeeded ?? 0;
  }

  get name(): string {
    return this.entry.name ?? '';
  }

  get runs(): 'tasks' | 'gang' | 'command' | undefined {
    return this.entry.group?.runs;
  }

  see(entry: JournalEntry): void {
    if (entry.kind === 'task') this.tally.add(entry);
    else if (entry.kind === 'stage-end') this.end = entry;
    else if (entry.kind === 'gang-start') this.gangIsRunning = true;
    else if (entry.kind === 'gang-end') {
      this.gangEnd = this.gangIsRunning ? entry : undefined;
      this.gangIsRunning = false;
    }
  }

  /** What follows its name in the summary. */
  describe(): string {
    const { end, tally, entry } = this;
    if (entry.group?.carried?.isWhole) return 'had succeeded already';
    const outcome = end?.outcome ?? 'did not finish';
    const hasCounts = this.runs === 'tasks' && tally.total > 0 && outcome !== 'skipped';
    // The diagnostics of a group that ran to its end only repeat its tally.
    const ranToEnd = hasCounts && tally.succeeded + tally.failed === tally.total;
    const details = [hasCounts ? `${countsOf(tally)}.` : '', ranToEnd ? '' : end?.diagnostics];
    const detail = withKeysForFlags(details.join(' ').trim());
    return detail === '' ? outcome : `${outcome}: ${detail}`;
  }
}

export class Story {
  private readonly stages = new Map<number, GroupStory>();

  get groups(): GroupStory[] {
    return [...this.stages.values()];
  }

  /** Returns the group that the entry is about, if any. */
  see(entry: JournalEntry): GroupStory | undefined {
    if (entry.kind === 'stage') this.stages.set(entry.stage, new GroupStory(entry));
    const group = 'stage' in entry ? this.stages.get(entry.stage ?? -1) : undefined;
    group?.see(entry);
    return group;
  }

  /** `tailOf` gives the end of a failed task's stderr. */
  async summarise(
    report: ApplicationReport,
    tailOf: (failure: Tally['failures'][number]) => Promise<Uint8Array>,
  ): Promise<string> {
    const { groups } = this;
    const count = (outcome?: string): number =>
      groups.filter(({ end }) => end?.outcome === outcome).length;
    const counts = [
      `${count('succeeded')} of ${groups.length} ${groups.length === 1 ? 'group' : 'groups'} succeeded`,
      ...['failed', 'skipped', undefined]
        .filter((outcome) => count(outcome) > 0)
        .map((outcome) => `${count(outcome)} ${outcome ?? 'did not finish'}`),
    ];
    const lines = [headlineOf(report, groups.length > 0 ? counts.join(', ') : '')];
    if (groups.length > 0 && count('succeeded') === groups.length) return lines.join('');
    // Otherwise the application's diagnostics only repeat the groups'.
    if ((groups.length === 0 || count(undefined) > 0) && report.diagnostics) {
      lines.push(report.diagnostics.trim());
    }
    const width = Math.max(0, ...groups.map(({ name }) => name.length));
    const failing = groups.filter(({ tally }) => tally.failed > 0).length;
    for (const group of groups) {
      const { failed } = group.tally;
      const failures = group.tally.failures
        .slice(0, Math.ceil(FAILURES_NAMED / failing))
        .map((failure) => ({ ...failure, diagnostics: withKeysForFlags(failure.diagnostics) }));
      const tails = await Promise.all(failures.map(tailOf));
      lines.push(`  ${group.name.padEnd(width)}  ${group.describe()}`);
      lines.push(...failureLines({ failures }, tails).map((line) => `  ${line}`));
      if (failed > failures.length) lines.push(`    and ${failed - failures.length} more`);
    }
    return lines.join('\n');
  }
}
