import type { ContainerLaunchContext } from '../../../client';
import { parseAddress } from '../../../lib/address';
import {
  type DriverPass,
  GATE_FILE,
  type JobPlan,
  KEEPER_VARIABLE,
  type KeeperCredentials,
} from '../job/plan';
import type { Member } from './core/members';

const GATE_PATH = `"$HEDDLE_WORK_DIR/${GATE_FILE}"`;
/** The job's NODE_OPTIONS are for its own program. */
const NODE = 'NODE_OPTIONS= "$HEDDLE_NODE"';
const GATE = `heddle_gate=$(${NODE} ${GATE_PATH} gate "$1") || exit; unset HEDDLE_CREDENTIALS_FILE`;
const EXPORT_PORT = 'export MASTER_PORT="${heddle_gate% *}"';

/**
 * The gate removes Heddle's program and its credentials before the member's program starts, so the
 * shell holds on to both for the keeper. It outlives signals to the group by catching them, and
 * its own "Killed" goes nowhere.
 */
const BEFORE_KEEPING = `heddle_pass=$(command -p cat "$HEDDLE_CREDENTIALS_FILE"); exec 4<${GATE_PATH}`;
const RUN_AND_KEEP = `trap : HUP INT QUIT TERM USR1 USR2 ALRM PIPE
exec 3>&2 2>/dev/null
(exec 2>&3 3>&- 4<&-; exec "$@")
heddle_status=$?
cd /
${KEEPER_VARIABLE}=$heddle_pass ${NODE} - keep "\${heddle_gate#* }" <&4 2>&3 || [ $heddle_status -ne 0 ] || exit 1
exit $heddle_status`.replaceAll('\n', '; ');

function scriptOf(isGang: boolean, keeps: boolean): string {
  const start = isGang ? [GATE, EXPORT_PORT] : [GATE];
  return (keeps ? [BEFORE_KEEPING, ...start, RUN_AND_KEEP] : [...start, 'exec "$@"']).join('; ');
}

function gangVariables(member: Member): Record<string, string> {
  return {
    RANK: String(member.rank),
    WORLD_SIZE: String(member.worldSize),
    LOCAL_RANK: String(member.localRank),
    LOCAL_WORLD_SIZE: String(member.localWorldSize),
    MASTER_ADDR: parseAddress(member.masterNodeId).host,
  };
}

export function memberContext(
  { program, task, tasks, files }: JobPlan,
  member: Member,
  pass: DriverPass,
  fileToken: string,
): ContainerLaunchContext {
  const { outputs = [] } = task;
  const isGang = tasks.kind === 'replicas';
  const keeps = outputs.length > 0;
  const credentials: KeeperCredentials = { ...pass, fileToken, outputs };
  return {
    command: ['/bin/sh', '-c', scriptOf(isGang, keeps), 'sh', ...task.command],
    environment: { ...task.environment, ...(isGang ? gangVariables(member) : {}) },
    tokens: Buffer.from(JSON.stringify(keeps ? credentials : pass)),
    localResources: [...files, { ...program, name: GATE_FILE }],
    workingDirectory: task.workingDirectory,
    killGraceMs: task.killGraceMs,
  };
}
