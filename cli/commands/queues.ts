import type { Command } from 'commander';
import { withClient } from '../cluster';
import { clusterFileOf, clusterOption, examples, jsonOption, labelValue } from '../options';
import { print, printJson, say } from '../output';
import { formatQueues, queueJson } from '../views/queues';

interface Flags {
  readonly label?: string;
  readonly json?: boolean;
}

async function listQueues({ label, json }: Flags, command: Command): Promise<void> {
  const { queues, labels } = await withClient(clusterFileOf(command), (client) =>
    client.getQueues({ label }),
  );
  if (json) return printJson(queues.map(queueJson));
  await print(formatQueues(queues));
  if (!label && labels.length > 0) {
    say(
      `This counts the nodes without a label. For the others, add --label: ${labels.join(', ')}.`,
    );
  }
}

export function addQueuesCommand(program: Command): void {
  program
    .command('queues')
    .description('show the queues as a tree, with what each may have and what it uses')
    .option('--label <label>', 'their shares of the nodes that have this label', labelValue)
    .addOption(jsonOption())
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle queues', 'heddle queues --label gpu --json'))
    .action(listQueues);
}
