/** Tells whoever is attached why their application gets nowhere. */
import type { ApplicationReport, Blocker, HeddleClient, Resource } from '../../client';
import { sleep } from '../../lib/async';
import { fitsIn, NO_RESOURCE } from '../../lib/resources';
import { sayStyled } from '../output';
import { formatBlockers, headingOf } from '../views/blockers';

/** A wait is worth a notice when two looks in a row find it. */
const LOOK_INTERVAL_MS = 1500;

/** Decides which looks earn a notice: one for each wait, and another when its kinds change. */
export class Notices {
  private lastSeen = '';
  private lastTold = '';

  /** `blockers` is empty for an application that is at work. */
  isDue(report: Pick<ApplicationReport, 'progress'>, blockers: readonly Blocker[]): boolean {
    const kinds = [...new Set(blockers.map(({ kind }) => kind))].sort().join();
    const seen = `${report.progress} ${kinds}`;
    const hasLasted = seen === this.lastSeen;
    this.lastSeen = seen;
    if (!hasLasted || kinds === this.lastTold) return false;
    this.lastTold = kinds;
    return kinds !== '';
  }
}

/** Listing a large job's containers is costly, so each master's size is asked for only once. */
class MasterSize {
  private containerId = '';
  private size = NO_RESOURCE;

  constructor(private readonly client: HeddleClient) {}

  async of(report: ApplicationReport, signal: AbortSignal): Promise<Resource> {
    const containerId = report.attempts.at(-1)?.containerId ?? '';
    if (containerId !== this.containerId) {
      const { containers } = await this.client.listContainers(report.id, { signal });
      this.size = containers.find(({ id }) => id === containerId)?.resource ?? NO_RESOURCE;
      this.containerId = containerId;
    }
    return this.size;
  }
}

/** Goes on until `signal` aborts, and then rejects. */
export async function explainWaiting(
  client: HeddleClient,
  id: string,
  signal: AbortSignal,
): Promise<never> {
  const notices = new Notices();
  const master = new MasterSize(client);
  for (;;) {
    await sleep(LOOK_INTERVAL_MS, signal);
    const report = await client.getReport(id, { signal });
    const runs = report.state === 'RUNNING';
    const isAtWork =
      runs && (report.kind === 'COMMAND' || !fitsIn(report.used, await master.of(report, signal)));
    const blockers = isAtWork ? [] : await client.explain(id, { signal });
    if (!notices.isDue(report, blockers)) continue;
    const heading = runs
      ? `${id} has started, but none of its tasks can run now.`
      : headingOf(report, blockers);
    sayStyled(`${formatBlockers(heading, blockers, process.stderr)}\n`);
  }
}
