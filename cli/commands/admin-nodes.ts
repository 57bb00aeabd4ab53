/** The `admin` commands that take nodes out of service and put them back. */
import { type Command, Option } from 'commander';
import type { AdminClient, NodeReport, NodeState } from '../../client';
import { sleep } from '../../lib/async';
import { HeddleError } from '../../lib/errors';
import { withAdmin, withClient } from '../cluster';
import { UsageError } from '../failure';
import { clusterFileOf, clusterOption, durationValue, examples, jsonOption } from '../options';
import { print, printJson, say, showProgress } from '../output';
import { formatTable } from '../table';
import { nodeJson } from '../views/nodes';
import { stateCell } from '../views/states';

const POLL_MS = { first: 100, longest: 2000 };
const MAY_BE_DRAINING: readonly NodeState[] = ['DECOMMISSIONING', 'UNHEALTHY', 'NEW'];

interface Flags {
  readonly graceful?: true;
  readonly timeout?: number;
  readonly wait?: true;
  readonly json?: true;
}

/** Returns the nodes' reports once none of them may be draining. Ill health hides a drain. */
function whenDrained(command: Command, nodes: readonly NodeReport[]): Promise<NodeReport[]> {
  const ids = new Set(nodes.map(({ id }) => id));
  return withClient(clusterFileOf(command), async (client) => {
    for (let pauseMs = POLL_MS.first; ; pauseMs = Math.min(pauseMs * 1.5, POLL_MS.longest)) {
      const now = (await client.listNodes()).filter(({ id }) => ids.has(id));
      const draining = now.filter(({ state }) => MAY_BE_DRAINING.includes(state));
      if (draining.length === 0) return now;
      const containers = draining.reduce((sum, node) => sum + node.numContainers, 0);
      showProgress(
        containers > 0
          ? `Draining; containers left: ${containers}`
          : 'Draining; waiting for the applications that ran there to end',
      );
      await sleep(pauseMs);
    }
  });
}

async function show(nodes: readonly NodeReport[], { json }: Flags): Promise<void> {
  const rows = nodes.map((node) => [node.id, stateCell(node.state), String(node.numContainers)]);
  if (json) await printJson(nodes.map(nodeJson));
  else if (nodes.length === 0) say('No node has changed.');
  else await print(formatTable(['NODE', 'STATE', 'CONTAINERS'], rows));
}

async function finish(
  nodes: readonly NodeReport[],
  leaving: readonly NodeReport[],
  flags: Flags,
  command: Command,
): Promise<void> {
  if (!flags.wait || leaving.length === 0) return show(nodes, flags);
  const ended = await whenDrained(command, leaving);
  await show([...nodes.filter((node) => !leaving.includes(node)), ...ended], flags);
  const back = ended.find(({ state }) => state === 'RUNNING');
  if (back) throw new HeddleError('CANCELLED', `The drain of ${back.id} was called off.`);
}

async function refresh(admin: AdminClient, flags: Flags, command: Command): Promise<void> {
  const { graceful, timeout: timeoutMs } = flags;
  const { nodes, warnings } = await admin.refreshNodes({ graceful, timeoutMs });
  for (const warning of warnings) say(`Warning: ${warning}`);
  const leaving = nodes.filter(({ state }) => state === 'DECOMMISSIONING');
  await finish(nodes, leaving, flags, command);
}

async function drain(
  admin: AdminClient,
  name: string,
  flags: Flags,
  command: Command,
): Promise<void> {
  const nodes = await admin.drainNode(name, { timeoutMs: flags.timeout });
  await finish(nodes, nodes, flags, command);
}

function timeoutOption(): Option {
  return new Option(
    '--timeout <duration>',
    'stop the containers that are left after this long, or `never` (default: 1h)',
  ).argParser((text) => (text === 'never' ? Infinity : durationValue(text)));
}

export function addNodeCommands(admin: Command): void {
  const add = (name: string, description: string): Command =>
    admin.command(name).description(description).addOption(clusterOption()).addOption(jsonOption());
  const node = "a node's id, or a host for all of its nodes";
  add('refresh-nodes', 'reread the include and exclude lists; a bad one changes nothing')
    .option('--graceful', 'drain the nodes that must leave, rather than stop their containers')
    .addOption(timeoutOption())
    .option('--wait', 'return only when the drains have ended')
    .addHelpText('after', examples('heddle admin refresh-nodes --graceful --timeout 30m'))
    .action((flags: Flags, command: Command) => {
      if (flags.timeout !== undefined && !flags.graceful) {
        throw new UsageError('--timeout needs --graceful.');
      }
      return withAdmin(command, (client) => refresh(client, flags, command));
    });
  add('drain', 'give a node no new work, and decommission it when its work has ended')
    .argument('<node>', node)
    .addOption(timeoutOption())
    .option('--wait', 'return only when the drain has ended')
    .addHelpText('after', examples('heddle admin drain node-7 --timeout 30m --wait'))
    .action((name: string, flags: Flags, command: Command) =>
      withAdmin(command, (client) => drain(client, name, flags, command)),
    );
  add('undrain', 'put a draining or drained node back to work')
    .argument('<node>', node)
    .addHelpText('after', examples('heddle admin undrain node-7'))
    .action((name: string, flags: Flags, command: Command) =>
      withAdmin(command, async (client) => show(await client.undrainNode(name), flags)),
    );
}
