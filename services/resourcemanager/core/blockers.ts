/** Why an application waits: the engine's reasons, and those that only the core knows. */
import type { Blocker } from '../../../lib/protocol/queues';
import { formatDuration } from '../../../lib/units';
import type { Application, Node, State } from './state';

const NODES_NAMED = 5;
/** The blockers that a node which is out of service could clear. */
const WANT_NODES: readonly string[] = ['no-nodes', 'label', 'node-size', 'no-room', 'locality'];

function nameNodes(nodes: readonly Node[], describe: (node: Node) => string): string {
  const more = nodes.length > NODES_NAMED ? `, and ${nodes.length - NODES_NAMED} more` : '';
  return nodes.slice(0, NODES_NAMED).map(describe).join(', ') + more;
}

function recovering(state: State): Blocker {
  const awaited = [...state.awaitedNodes];
  return {
    kind: 'recovering',
    message: `The ResourceManager has restarted, and waits for ${awaited.length} of its nodes: ${nameNodes(awaited, ({ record }) => record.id)}.`,
    remedy: `Start them, or wait until they are given up, ${formatDuration(state.settings.nodeExpiryMs)} after the restart.`,
  };
}

function describeTrouble({ record, state, strays }: Node): string {
  const trouble =
    state === 'LOST'
      ? 'is lost'
      : state === 'SHUTDOWN'
        ? 'is shut down'
        : `still has ${strays.size} old containers to end`;
  return `${record.id} ${trouble}`;
}

function outOfService(state: State, label: string): Blocker[] {
  const nodes = [...state.departedNodes, ...state.nodesWithStrays].filter(
    ({ record }) => record.label === label,
  );
  if (nodes.length === 0) return [];
  return [
    {
      kind: 'unhealthy-nodes',
      message: `${nodes.length === 1 ? 'One node takes' : `${nodes.length} nodes take`} no work: ${nameNodes(nodes, describeTrouble)}.`,
      remedy: "Look at each one's NodeManager log, and start it again if it is down.",
    },
  ];
}

export function blockersOf(
  state: State,
  { scheduled, outcome, submission }: Application,
): Blocker[] {
  if (!scheduled || outcome) return [];
  const blockers = state.scheduler
    .explain(scheduled)
    .map(({ kind, message, remedy }) => ({ kind, message, remedy }));
  const wantsNodes = blockers.some(({ kind }) => WANT_NODES.includes(kind));
  if (state.awaitedNodes.size > 0 && scheduled.asks.size > 0) {
    // Whatever is said of the nodes would be of those that happen to be back.
    return [recovering(state), ...blockers.filter(({ kind }) => !WANT_NODES.includes(kind))];
  }
  return wantsNodes ? [...blockers, ...outOfService(state, submission.label)] : blockers;
}

/** The blockers in one paragraph, for an application's diagnostics. */
export function describeWait(state: State, application: Application): string {
  return blockersOf(state, application)
    .map(({ message }) => message)
    .join(' ');
}
