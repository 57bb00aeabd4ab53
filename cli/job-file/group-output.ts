/** Prints what a job's groups print: each task's as it ends, and each gang's and command's live. */
import type { ApplicationReport, HeddleClient } from '../../client';
import { HeddleError, quote } from '../../lib/errors';
import { hasEnded } from '../../lib/protocol/applications';
import { type GangStart, type JournalEntry, readJob } from '../../services/appmaster/job';
import { UsageError } from '../failure';
import type { ContainerOutput } from '../jobs/container-output';
import type { LogChoice } from '../jobs/logs';
import { printTaskOutput } from '../jobs/task-output';
import { say } from '../output';
import { type GroupStory, Story } from './story';

function placesOf({ members }: GangStart): { id: string; nodeId: string }[] {
  return members.map(({ containerId, nodeId }) => ({ id: containerId, nodeId }));
}

/** Follows several gangs at once. A group's output is complete before its dependents' begins. */
export class GroupPrinter {
  /** By stage: resolves with whether its latest start was printed whole. */
  private readonly gangs = new Map<number, Promise<boolean>>();
  private readonly failed: Promise<never>;
  private fail: (error: unknown) => void = () => undefined;

  constructor(
    private readonly client: HeddleClient,
    private readonly id: string,
    private readonly containers: ContainerOutput,
    private readonly isLive: boolean,
  ) {
    this.failed = new Promise((_, reject) => (this.fail = reject));
  }

  /** Does the work, unless printing a gang fails first, as when nobody reads any more. */
  during<Result>(work: () => Promise<Result>): Promise<Result> {
    return Promise.race([work(), this.failed]);
  }

  async print(entry: JournalEntry, group: GroupStory): Promise<void> {
    const { client, id, containers, gangs } = this;
    const { stage } = group.entry;
    if (entry.kind === 'task') {
      await containers.uninterrupted(() => printTaskOutput(client, id, entry, 'whole lines'));
    } else if (entry.kind === 'gang-start') {
      const printing = containers.printGroup(placesOf(entry));
      gangs.set(stage, printing);
      printing.catch(this.fail);
      if (!this.isLive) await printing;
    } else if (entry.kind === 'gang-end') await gangs.get(stage);
  }

  /** Resolves once all is printed, with whether no part of any gang's last start was missing. */
  async finish(): Promise<boolean> {
    return (await Promise.all(this.gangs.values())).every(Boolean);
  }
}

/** Throws unless the choice names one group, or several and no task. Every group is announced. */
function checkChoice(id: string, { groups }: Story, { group, task }: LogChoice): void {
  const names = groups.map(({ name }) => name);
  if (group !== undefined && !names.includes(group)) {
    throw new UsageError(`${id} has no group ${quote(group)}. Its groups are ${names.join(', ')}.`);
  }
  if (group === undefined && task !== undefined && names.length > 1) {
    throw new UsageError(`Name the task's group with --group: one of ${names.join(', ')}.`);
  }
}

async function printMember(
  containers: ContainerOutput,
  start: GangStart,
  { name }: GroupStory,
  rank: number,
): Promise<void> {
  const member = placesOf(start)[rank];
  if (member) return containers.print(member);
  const ranks = `its ranks are 0 to ${start.members.length - 1}`;
  throw new HeddleError('NOT_FOUND', `The group ${name} has no rank ${rank}: ${ranks}.`);
}

function whyNothing(report: ApplicationReport, story: Story, choice: LogChoice): string {
  const group = story.groups.find(({ name }) => name === (choice.group ?? name));
  const what = choice.task === undefined ? 'no output' : `no output of a task ${choice.task}`;
  if (!group || (choice.group ?? choice.task) === undefined) {
    return `${report.id} has ${what} so far. --am shows the ApplicationMaster's own log.`;
  }
  if (group.end || choice.follow || hasEnded(report.state)) {
    return `The group ${group.name} has ${what}.\n  ${group.name}  ${group.describe()}`;
  }
  return `The group ${group.name} has ${what} yet. Add -f to wait for it.`;
}

/** `heddle logs` for a job of groups. */
export async function printGroupLogs(
  client: HeddleClient,
  report: ApplicationReport,
  containers: ContainerOutput,
  choice: LogChoice,
): Promise<void> {
  const { id } = report;
  const { follow = false, task } = choice;
  const story = new Story();
  const printer = new GroupPrinter(client, id, containers, follow);
  const hasPrinted = await printer.during(async () => {
    let [isChecked, found] = [false, false];
    for await (const entry of readJob(client, id, { follow })) {
      const group = story.see(entry);
      if (!group || entry.kind === 'stage') continue;
      if (!isChecked) checkChoice(id, story, choice);
      isChecked = true;
      if (group.name !== (choice.group ?? group.name)) continue;
      if (entry.kind === 'stage-end' && choice.group !== undefined) break;
      // A single command that is chosen by itself is printed unchanged.
      const rank = task ?? (choice.group !== undefined && group.runs === 'command' ? 0 : undefined);
      if (rank === undefined) await printer.print(entry, group);
      else if (entry.kind === 'gang-start') await printMember(containers, entry, group, rank);
      else if (entry.kind === 'task' && entry.index === task) {
        await printTaskOutput(client, id, entry, 'exactly');
        return true;
      }
      found ||= entry.kind === 'gang-start' || (entry.kind === 'task' && task === undefined);
    }
    await printer.finish();
    return found;
  });
  if (hasPrinted) return;
  if (story.groups.length > 0) checkChoice(id, story, choice);
  if (task !== undefined) throw new HeddleError('NOT_FOUND', whyNothing(report, story, choice));
  say(whyNothing(report, story, choice));
}
