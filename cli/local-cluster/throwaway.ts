import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HeddleError } from '../../lib/errors';
import { describeSystemError } from '../../lib/text-file';
import { type LocalClusterOptions, startLocalCluster } from './cluster';

export type ThrowawayOptions = Omit<LocalClusterOptions, 'dir' | 'ports' | 'lifeline'>;

export interface ThrowawayCluster {
  readonly clientFile: string;
  /** Ends the daemons and their containers, and removes their folder. It may be called again. */
  stop(): Promise<void>;
}

/**
 * Removes the folder when its stdin closes. This process and every daemon hold that pipe, so the
 * folder goes after the last of them, even if this one is killed outright.
 */
const JANITOR = 'read -r _; chmod -R u+rwX "$1"; rm -rf "$1"';

/** A cluster in a temporary folder and on free ports, which leaves nothing behind. */
export async function startThrowawayCluster(
  options: ThrowawayOptions = {},
): Promise<ThrowawayCluster> {
  const dir = await mkdtemp(join(tmpdir(), 'heddle-')).catch((error: unknown) => {
    const message = `Cannot make a folder in ${tmpdir()}: ${describeSystemError(error)}.`;
    throw new HeddleError('CANNOT_START', `${message} Set TMPDIR to another.`);
  });
  const janitor = spawn('/bin/sh', ['-c', JANITOR, 'sh', dir], {
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: `/bin:/usr/bin:${process.env.PATH ?? ''}` },
    detached: true,
  });
  const removed = once(janitor, 'exit');
  const remove = async (): Promise<void> => {
    janitor.stdin.destroy();
    await removed;
  };
  try {
    const lifeline = janitor.stdin;
    const cluster = await startLocalCluster({ ...options, dir, ports: 'auto', lifeline });
    return { clientFile: cluster.clientFile, stop: () => cluster.stop().finally(remove) };
  } catch (error) {
    await remove();
    throw error;
  }
}
