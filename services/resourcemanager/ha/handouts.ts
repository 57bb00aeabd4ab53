/** The first admin's client file and the join token, which the leader passes to its standbys. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeFileDurably } from '../../../lib/durable-file';
import type { RetryOptions } from '../../../lib/rpc/retry';
import type { Term } from '../term';
import type { Etcd } from './etcd';
import type { Tenure } from './tenure';

const KEY = 'handouts';
const FORMAT_VERSION = 1;

export interface Handouts extends Pick<Term, 'joinToken' | 'adminFile'> {
  readonly usesTls: boolean;
}

interface Stored extends Omit<Handouts, 'adminFile'> {
  readonly formatVersion: number;
  readonly clientFile: string;
}

export async function publishHandouts(
  tenure: Tenure,
  { joinToken, adminFile }: Omit<Term, 'failed'>,
  usesTls: boolean,
): Promise<Handouts> {
  const clientFile = await readFile(adminFile, 'utf8');
  const stored: Stored = { formatVersion: FORMAT_VERSION, joinToken, usesTls, clientFile };
  await tenure.put(KEY, stored);
  return { joinToken, adminFile, usesTls };
}

/** Writes `admin.json` in `dir`, unless it has `known` revision. Undefined before the first leader. */
export async function adoptHandouts(
  etcd: Etcd,
  retry: RetryOptions,
  dir: string,
  known: string,
): Promise<{ handouts: Handouts; revision: string } | undefined> {
  const found = await etcd.get(KEY, retry);
  const stored = found && parse(found.value.toString());
  if (!stored) return undefined;
  const { joinToken, usesTls, clientFile } = stored;
  const adminFile = join(dir, 'admin.json');
  if (found.mod_revision !== known) await writeFileDurably(adminFile, clientFile);
  return { handouts: { joinToken, usesTls, adminFile }, revision: found.mod_revision };
}

/** One that is damaged counts as none: each leader writes it anew. */
function parse(text: string): Stored | undefined {
  try {
    const stored = JSON.parse(text) as Stored;
    return typeof stored.clientFile === 'string' && typeof stored.joinToken === 'string'
      ? stored
      : undefined;
  } catch {
    return undefined;
  }
}
