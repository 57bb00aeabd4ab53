import type { Command } from 'commander';
import { withClient } from '../cluster';
import { clusterFileOf, clusterOption, examples, jsonOption } from '../options';
import { print, printJson, say } from '../output';
import { formatNodes, nodeJson } from '../views/nodes';

export function addNodesCommand(program: Command): void {
  program
    .command('nodes')
    .description('list the nodes, with what each uses of its capacity')
    .addOption(jsonOption())
    .addOption(clusterOption())
    .addHelpText('after', examples('heddle nodes'))
    .action(async (flags: { json?: boolean }, command: Command) => {
      const nodes = await withClient(clusterFileOf(command), (client) => client.listNodes());
      if (flags.json) await printJson(nodes.map(nodeJson));
      else if (nodes.length > 0) await print(formatNodes(nodes));
      else say('No node has joined yet. Add one with `heddle nodemanager --join TOKEN`.');
    });
}
