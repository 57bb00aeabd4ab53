import type { ContainerLaunchContext } from '../../../client';
import { parseAddress } from '../../../lib/address';
import { type DriverPass, GATE_FILE, type JobPlan } from '../job/plan';
import type { Member } from './core/members';

/** The job's NODE_OPTIONS are for its own program. */
const SCRIPT =
  `MASTER_PORT=$(NODE_OPTIONS= "$HEDDLE_NODE" "$HEDDLE_WORK_DIR/${GATE_FILE}" gate "$1") || exit; ` +
  'export MASTER_PORT; unset HEDDLE_CREDENTIALS_FILE; exec "$@"';

export function memberContext(
  { program, task, files }: JobPlan,
  member: Member,
  pass: DriverPass,
): ContainerLaunchContext {
  return {
    command: ['/bin/sh', '-c', SCRIPT, 'sh', ...task.command],
    environment: {
      ...task.environment,
      RANK: String(member.rank),
      WORLD_SIZE: String(member.worldSize),
      LOCAL_RANK: String(member.localRank),
      LOCAL_WORLD_SIZE: String(member.localWorldSize),
      MASTER_ADDR: parseAddress(member.masterNodeId).host,
    },
    tokens: Buffer.from(JSON.stringify(pass)),
    localResources: [...files, { ...program, name: GATE_FILE }],
    workingDirectory: task.workingDirectory,
    killGraceMs: task.killGraceMs,
  };
}
