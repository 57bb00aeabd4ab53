/** Both ends of the call with which a gang's members wait for each other. */
import { Connection } from '../../../lib/rpc/connection';
import { ExecutorServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/executor';
import { type Route, routes } from '../../../lib/rpc/service';
import type { DriverPass } from '../job/plan';
import type { Readiness } from '../tasks';

/** Resolves with the gang's port when the member may start, or with nothing if it never will. */
export type Admit = (memberId: number, readiness: Readiness) => Promise<number | undefined>;

export function memberRoutes(admit: Admit): Route[] {
  return routes(ExecutorServiceDefinition, ['executor'], {
    async join(readiness, { identity, send }) {
      const masterPort = await admit(identity.executorId, readiness);
      if (masterPort !== undefined) await send({ masterPort });
    },
  });
}

export async function joinGang(pass: DriverPass, readiness: Readiness): ReturnType<Admit> {
  const connection = new Connection([pass.driverAddress]);
  try {
    const driver = connection.stub(ExecutorServiceDefinition, () => pass.executorToken);
    for await (const { masterPort } of driver.join(readiness)) return masterPort;
    return undefined;
  } finally {
    connection.close();
  }
}
