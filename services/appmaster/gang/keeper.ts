/** Runs in a member's container once its program has ended, and stores the files that it keeps. */
import type { Stats } from 'node:fs';
import { ContainerFiles } from '../../../client';
import { messageOf } from '../../../lib/errors';
import { requireVariable } from '../container';
import { findLeftFile, findOutputs, storeOutputs } from '../files/keep';
import { Patterns } from '../files/patterns';
import { KEEPER_VARIABLE, type KeeperCredentials } from '../job/plan';
import { reportKeptFiles } from '../rpc/member-service';

/** Returns the exit code. `sinceMs` is a time, by the file system's clock, from the gate. */
export async function runKeeper(sinceMs: number): Promise<number> {
  // A member that is stopped for another's failure still has the grace period to do this in.
  process.on('SIGTERM', () => undefined);
  const credentials = JSON.parse(requireVariable(KEEPER_VARIABLE)) as KeeperCredentials;
  const folder = {
    path: requireVariable('HEDDLE_WORK_DIR'),
    // A sent file is a hard link to the node's copy, whose ctime moves whenever it gains another.
    isAsSent: (_: string, { ctimeMs, mtimeMs, nlink, mode }: Stats): boolean =>
      ctimeMs < sinceMs || (mtimeMs < sinceMs && nlink > 1 && (mode & 0o222) === 0),
  };
  try {
    const names = findOutputs(folder, new Patterns(credentials.outputs));
    const connect = (): ContainerFiles => ContainerFiles.connect(credentials.fileToken);
    const kept = await storeOutputs(folder, names, connect);
    await reportKeptFiles(credentials, { kept, leftFile: findLeftFile(folder, [''], names) });
    return 0;
  } catch (error) {
    process.stderr.write(`heddle: The output files could not be kept. ${messageOf(error)}\n`);
    return 1;
  }
}
