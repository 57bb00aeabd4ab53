/** Lets so many refusals a minute into the log, and counts the rest. It has no clock of its own. */
import type { AuditEntry } from '../../../lib/protocol/audit';

export const FLOOD_WINDOW_MS = 60_000;
const LINES_PER_SOURCE = 100;
const LINES_IN_ALL = 1000;
const MOST_SOURCES = 200;
const OTHER_SOURCES = '';

export type Refusal = Omit<AuditEntry, 'time' | 'target' | 'detail' | 'count'>;

interface Source {
  lines: number;
  held: number;
  /** What the held refusals have in common, with `*` where they differ. */
  common: Refusal | undefined;
}

export function hostOfPeer(peer: string): string {
  return peer.replace(/:\d+$/, '');
}

function inCommon(a: Refusal, b: Refusal): Refusal {
  const field = (name: keyof Refusal): string => (a[name] === b[name] ? a[name] : '*');
  return {
    user: field('user'),
    credential: field('credential'),
    peer: field('peer'),
    operation: field('operation'),
    outcome: field('outcome'),
  };
}

export class FloodGate {
  private readonly sources = new Map<string, Source>();
  private lines = 0;

  /** Whether this refusal gets a line of its own. */
  passes(refusal: Refusal): boolean {
    const peer = hostOfPeer(refusal.peer);
    const own = refusal.user || peer;
    const key = this.sources.has(own) || this.sources.size < MOST_SOURCES ? own : OTHER_SOURCES;
    const source = this.sources.get(key) ?? { lines: 0, held: 0, common: undefined };
    this.sources.set(key, source);
    if (source.lines < LINES_PER_SOURCE && this.lines < LINES_IN_ALL) {
      source.lines++;
      this.lines++;
      return true;
    }
    source.held++;
    source.common = inCommon(source.common ?? { ...refusal, peer }, { ...refusal, peer });
    return false;
  }

  /** Ends the window, with an entry for each source whose refusals were held. */
  drain(): Omit<AuditEntry, 'time'>[] {
    const summaries = [...this.sources.values()].flatMap(({ common, held: count }) =>
      common ? { ...common, target: '', detail: 'Too many refusals to list.', count } : [],
    );
    this.sources.clear();
    this.lines = 0;
    return summaries;
  }
}
