/**
 * Runs first in each member's container, and exits when the whole gang is ready. The shell around
 * it then becomes the member's program, which so has the container, its logs and its signals to
 * itself.
 */
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, statSync, writeSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { isLoopback } from '../../../lib/address';
import { errorCode, HeddleError, messageOf, quote } from '../../../lib/errors';
import { requireVariable, takeCredentials } from '../container';
import { findProgram } from '../executor/find-program';
import { GATE_FILE } from '../job/plan';
import { joinGang } from '../rpc/member-service';
import type { Readiness } from '../tasks';

/**
 * Below the ports that systems give to outgoing connections, one of which could take it in the
 * seconds before the program binds it.
 */
const PORTS = { first: 20_000, last: 29_999 };
const PORT_TRIES = 200;

function* randomPorts(): Generator<number> {
  for (let tries = 0; tries < PORT_TRIES; tries++) yield randomInt(PORTS.first, PORTS.last + 1);
}

/** Programs mostly bind every interface, so that is what is tried, except on a private cluster. */
export async function findFreePort(
  nodeHost: string,
  candidates: Iterable<number> = randomPorts(),
): Promise<number> {
  const host = isLoopback(nodeHost) ? nodeHost : undefined;
  for (const port of candidates) {
    const server = createServer((socket) => socket.destroy());
    try {
      await once(server.listen({ host, port }), 'listening');
    } catch (error) {
      if (errorCode(error) === 'EADDRINUSE') continue;
      throw error;
    }
    await once(server.close(), 'close');
    return port;
  }
  throw new HeddleError(
    'CANNOT_START',
    `those tried from ${PORTS.first} to ${PORTS.last} are taken`,
  );
}

async function getReady(program: string): Promise<Readiness> {
  const search = findProgram(program, process.cwd(), process.env.PATH ?? '');
  if (!search.found) {
    return { freePort: 0, problem: `The program ${quote(program)} ${search.problem}.` };
  }
  if (process.env.RANK !== '0') return { freePort: 0, problem: '' };
  try {
    return { freePort: await findFreePort(requireVariable('NM_HOST')), problem: '' };
  } catch (error) {
    return { freePort: 0, problem: `It found no free port: ${messageOf(error)}.` };
  }
}

/** Prints the gang's port and a time before the program's first write. Returns the exit code. */
export async function runGate(program: string): Promise<number> {
  const pass = takeCredentials();
  rmSync(join(requireVariable('HEDDLE_WORK_DIR'), GATE_FILE));
  // That removal has stamped the folder, by the clock that will stamp the program's files.
  const sinceMs = statSync(requireVariable('HEDDLE_WORK_DIR')).ctimeMs;
  const masterPort = await joinGang(pass, await getReady(program));
  if (masterPort === undefined) return 1;
  writeSync(process.stdout.fd, `${masterPort} ${sinceMs}`);
  return 0;
}
