/**
 * Decides when each group of a job runs.
 *
 *   waiting -> running -> succeeded or failed
 *   waiting -> skipped
 */
import { invariant } from '../../../../lib/errors';
import type { StageEnd } from '../../job/journal-format';
import type { Verdict } from '../../tasks';
import type { Needy } from './needs';

export interface GroupsEffects {
  /** Answer with `ended`, but not before returning. Entries recorded so far must be durable first. */
  start(stage: number): void;
  record(entry: StageEnd): void;
  /** Entries must reach the journal before the verdict reaches the RM. */
  finish(verdict: Verdict): void;
}

interface GroupState extends Needy {
  readonly stage: number;
  state: 'waiting' | 'running' | StageEnd['outcome'];
  diagnostics: string;
}

export class GroupsCore {
  private readonly groups: readonly GroupState[];
  private readonly byName: ReadonlyMap<string, GroupState>;

  /** A group's place is its stage. The needs must name only these groups, and form no cycle. */
  constructor(
    groups: readonly Needy[],
    private readonly effects: GroupsEffects,
  ) {
    this.groups = groups.map(({ name, needs }, stage) => ({
      name,
      needs,
      stage,
      state: 'waiting',
      diagnostics: '',
    }));
    this.byName = new Map(this.groups.map((group) => [group.name, group]));
  }

  /** Before `start`: an earlier attempt's entry. */
  restore({ stage, outcome, diagnostics = '' }: StageEnd): void {
    const group = this.groups[stage];
    invariant(group?.state === 'waiting', 'a group ends once');
    group.state = outcome;
    group.diagnostics = diagnostics;
  }

  start(): void {
    this.advance();
  }

  ended(stage: number, { succeeded, diagnostics }: Verdict): void {
    const group = this.groups[stage];
    invariant(group?.state === 'running', 'only a running group ends');
    this.close(group, succeeded ? 'succeeded' : 'failed', diagnostics);
    this.advance();
  }

  hasEnded(stage: number): boolean {
    return !['waiting', 'running'].includes(this.groups[stage]?.state ?? 'waiting');
  }

  private close(group: GroupState, outcome: StageEnd['outcome'], diagnostics: string): void {
    group.state = outcome;
    group.diagnostics = diagnostics;
    this.effects.record({ kind: 'stage-end', stage: group.stage, outcome, diagnostics });
  }

  private inState(state: GroupState['state']): GroupState[] {
    return this.groups.filter((group) => group.state === state);
  }

  private advance(): void {
    // The list grows as it is read, so that skipping reaches every dependent.
    const blockers = [...this.inState('failed'), ...this.inState('skipped')];
    for (const { name, state } of blockers) {
      for (const group of this.inState('waiting').filter(({ needs }) => needs.includes(name))) {
        const fate = state === 'failed' ? 'failed' : 'was skipped';
        this.close(group, 'skipped', `It needs ${name}, which ${fate}.`);
        blockers.push(group);
      }
    }
    for (const group of this.inState('waiting')) {
      if (group.needs.some((need) => this.byName.get(need)?.state !== 'succeeded')) continue;
      group.state = 'running';
      this.effects.start(group.stage);
    }
    if (this.inState('running').length > 0) return;
    invariant(this.inState('waiting').length === 0, 'needs name groups, and form no cycle');
    this.effects.finish(this.verdict());
  }

  private verdict(): Verdict {
    const lines = this.inState('failed').map(
      ({ name, diagnostics }) => `The group ${name} failed. ${diagnostics}`,
    );
    const skipped = this.inState('skipped').map(({ name }) => name);
    if (skipped.length > 0) lines.push(`Skipped: ${skipped.join(', ')}.`);
    return { succeeded: lines.length === 0, diagnostics: lines.join('\n') };
  }
}
