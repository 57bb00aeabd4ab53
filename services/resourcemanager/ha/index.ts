import { cancelled } from '../../../lib/async';
import { HeddleError, messageOf } from '../../../lib/errors';
import { loadX509 } from '../../../lib/tls/authority';
import type { Cleanups } from '../cleanups';
import type { Term } from '../term';
import { Candidate, type CandidateParts } from './candidate';
import { Etcd } from './etcd';
import { claimForEtcd } from './own-folder';
import type { HighAvailabilitySettings } from './settings';

/** Resolves once the RM leads or stands by, which waits for etcd unless `giveUp` aborts. */
export async function startCandidate(
  parts: CandidateParts,
  settings: HighAvailabilitySettings,
  cleanups: Cleanups,
  giveUp: AbortSignal | undefined,
): Promise<Term> {
  await claimForEtcd(parts.dir);
  // Loading it stalls the process, which must not happen while it holds a lease.
  if (parts.certificates) await loadX509();
  const etcd = await Etcd.create(settings.etcd);
  cleanups.push(() => etcd.close());
  const stopping = new AbortController();
  const signal = AbortSignal.any([stopping.signal, ...(giveUp ? [giveUp] : [])]);
  const candidate = new Candidate(parts, settings, etcd, signal);
  const ended = candidate.run().then(cancelled, (error: unknown) => {
    if (error instanceof HeddleError) return error;
    parts.logger.error({ err: error }, 'Failed unexpectedly');
    return new HeddleError('INTERNAL', messageOf(error));
  });
  cleanups.push(async () => {
    stopping.abort();
    await ended;
  });
  const handouts = await Promise.race([candidate.ready, ended]);
  if (handouts instanceof HeddleError) throw handouts;
  return { joinToken: handouts.joinToken, adminFile: handouts.adminFile, failed: ended };
}
