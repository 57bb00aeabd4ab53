/** Both ends of the calls with which a gang's members wait for each other, and hand in their files. */
import { ExecutorServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/executor';
import { resuming, retrying } from '../../../lib/rpc/retry';
import { type Route, routes } from '../../../lib/rpc/service';
import type { Keepings } from '../job/journal-format';
import type { DriverPass } from '../job/plan';
import type { Readiness } from '../tasks';
import { driverConnection } from './driver-connection';
import { outputFromWire, outputToWire } from './executor-service';

/** The driver may be waiting out an absence of the ResourceManager. */
const KEEP_TIMEOUT_MS = Infinity;
/** To give up would fail the gang. If the driver is gone for good, the cluster stops its members. */
const PATIENCE = { forMs: Infinity };

/** Resolves with the gang's port when the member may start, or with nothing if it never will. */
export type Admit = (memberId: number, readiness: Readiness) => Promise<number | undefined>;

/** Resolves once they are in the journal. */
export type Keep = (memberId: number, keepings: Keepings) => Promise<void>;

export function memberRoutes(admit: Admit, keep: Keep): Route[] {
  return routes(ExecutorServiceDefinition, ['executor'], {
    async join(readiness, { identity, send }) {
      const masterPort = await admit(identity.executorId, readiness);
      if (masterPort !== undefined) await send({ masterPort });
    },
    async keep({ kept, leftFile }, { identity }) {
      await keep(identity.executorId, { kept: kept && outputFromWire(kept), leftFile });
      return {};
    },
  });
}

export async function joinGang(pass: DriverPass, readiness: Readiness): ReturnType<Admit> {
  const connection = driverConnection(pass.driverAddress);
  try {
    const driver = connection.stub(ExecutorServiceDefinition, () => pass.executorToken);
    const answers = resuming(() => driver.join(readiness), PATIENCE);
    for await (const { masterPort } of answers) return masterPort;
    return undefined;
  } finally {
    connection.close();
  }
}

export async function reportKeptFiles(
  pass: DriverPass,
  { kept, leftFile }: Keepings,
): Promise<void> {
  const connection = driverConnection(pass.driverAddress);
  try {
    const driver = connection.stub(ExecutorServiceDefinition, () => pass.executorToken);
    const request = { kept: kept && outputToWire(kept), leftFile };
    await retrying(() => driver.keep(request, { timeoutMs: KEEP_TIMEOUT_MS }), PATIENCE);
  } finally {
    connection.close();
  }
}
