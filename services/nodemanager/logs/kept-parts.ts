import type { LogFile } from '../../../lib/protocol/containers';
import type { KeptLog } from '../../../lib/protocol/logs';

/**
 * Shares `limitBytes` among a container's files. Small ones stay whole, so that a flood on stdout
 * cannot push out the one line on stderr; the rest get equal parts, half from each end.
 */
export function chooseKeptParts(
  files: readonly (LogFile & { readonly unreadable: boolean })[],
  limitBytes: number,
): KeptLog[] {
  const wanted = (file: (typeof files)[number]): number => (file.unreadable ? 0 : file.size);
  let leftBytes = limitBytes;
  return files
    .toSorted((a, b) => wanted(a) - wanted(b))
    .map((file, position) => {
      const kept = Math.min(wanted(file), Math.floor(leftBytes / (files.length - position)));
      leftBytes -= kept;
      const tailBytes = kept === file.size ? 0 : Math.floor(kept / 2);
      return { ...file, headBytes: kept - tailBytes, tailBytes };
    });
}
