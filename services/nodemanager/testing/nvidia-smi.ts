/** A stand-in for `nvidia-smi`, for machines without GPUs. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const GPUS = ['9d', '1a', 'c3', '47'].map(
  (start) => `GPU-${start}5e8f02-6b1c-4d7a-93e0-2f4c8a71b6d5`,
);

/** Like the real one, it prints these columns, with no header, only when asked to. */
const LISTING = `[ "$*" = '--query-gpu=index,uuid --format=csv,noheader' ] || exit 2
${GPUS.map((uuid, index) => `echo '${index}, ${uuid}'`).join('\n')}`;

/** Returns a PATH that finds it. */
export function installNvidiaSmi(folder: string, script = LISTING): string {
  writeFileSync(join(folder, 'nvidia-smi'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return `${folder}:${process.env.PATH}`;
}
