/** Stays with a job of groups until it ends. */
import type { ApplicationReport, HeddleClient } from '../../client';
import { EXIT } from '../failure';
import { ContainerOutput } from '../jobs/container-output';
import type { FollowOptions, Outcome } from '../jobs/follow';
import { followJournal } from '../jobs/progress';
import { readTail } from '../jobs/stderr-tail';
import { exitStatusFor, Tally } from '../jobs/verdict';
import { say } from '../output';
import { GroupPrinter } from './group-output';
import { Story } from './story';

function sayWhatNext(id: string, { groups }: Story): void {
  for (const { name, runs, tally, gangEnd, end } of groups) {
    const task =
      tally.failures[0]?.index ?? (end?.outcome === 'failed' ? gangEnd?.rank : undefined);
    if (task === undefined) continue;
    const choice = runs === 'command' ? '' : ` --task ${task}`;
    say(`See the output with \`heddle logs ${id} --group ${name}${choice}\`.`);
    break;
  }
  if (groups.some(({ end }) => end?.outcome !== 'succeeded')) {
    say(`To run only what is left, submit the file again with \`--rerun-failed ${id}\`.`);
  }
}

export async function followGroups(
  client: HeddleClient,
  { id }: ApplicationReport,
  { output, throwaway }: FollowOptions,
  onLeftFile: (name: string) => void,
): Promise<Outcome> {
  const story = new Story();
  const printer = new GroupPrinter(client, id, new ContainerOutput(client, true), true);
  const isWhole = await printer.during(async () => {
    for await (const entry of followJournal(client, id)) {
      const group = story.see(entry);
      if (!group) continue;
      if (output) await printer.print(entry, group);
      if ('leftFile' in entry && entry.leftFile !== undefined) onLeftFile(entry.leftFile);
      if (entry.kind === 'gang-end' && !entry.isFinal) {
        const cost = entry.outcome === 'lost' ? ', which uses no retry' : '';
        say(`${entry.diagnostics} The group ${group.name} starts again${cost}.`);
      }
    }
    return printer.finish();
  });
  const report = await client.wait(id);
  say(await story.summarise(report, ({ stderr }) => readTail(client, id, stderr)));
  if (!throwaway) sayWhatNext(id, story);
  const status = exitStatusFor(report);
  // A script must not take output that was cut short for a success.
  const cutShort = status === EXIT.success && !isWhole;
  return {
    status: cutShort ? EXIT.cluster : status,
    report,
    tally: new Tally(),
    gangEnd: undefined,
  };
}
