/** The rest of promise 4: each result is committed once, and only by the attempt that is current. */
import { applicationOfAttempt, parseAttemptId } from '../../lib/ids';
import { decodeEntry, type JournalEntry } from '../../services/appmaster/job/journal-format';
import { File } from '../world/disk';
import { JOURNAL_HEADER } from '../../services/resourcemanager/files/journal-format';
import { CALLS } from './calls';
import type { Truth } from './truth';

export class Results {
  /** `APPLICATION POSITION CONTAINER` for each task that ran to its end. */
  private readonly ran = new Set<string>();
  /** By application: the entries whose appends were acknowledged. */
  private readonly acknowledged = new Map<string, Uint8Array[]>();

  constructor(private readonly truth: Truth) {
    const { cluster, world } = truth;
    cluster.on('taskRan', ({ applicationId, containerId }, position) => {
      const task = `${applicationId} ${position}`;
      if (this.ran.has(task)) world.count('task run twice');
      this.ran.add(task).add(`${task} ${containerId}`);
    });
    truth.watch(CALLS.appendJournal, ({ term, caller, request }) => {
      const { attemptId } = caller();
      const applicationId = applicationOfAttempt(attemptId);
      const { offset, entries } = request();
      const isNew = this.journalOf(applicationId).length <= offset;
      const isDeposed = term !== cluster.managers.leader;
      const isOld = truth.hasEnded(applicationId, attemptId);
      return () => {
        if (isNew && (isDeposed || isOld)) {
          const who = isOld ? `${attemptId}, which had ended,` : `A deposed RM, for ${attemptId},`;
          world.fail(4, `${who} has added to the journal.`);
        }
        this.acknowledged.set(applicationId, [
          ...(this.acknowledged.get(applicationId) ?? []),
          ...entries,
        ]);
        const committed = this.check(applicationId);
        if (parseAttemptId(attemptId).attempt > 1 && offset > 0 && committed > 0)
          world.count('results kept across attempts');
      };
    });
  }

  /** Returns how many tasks are committed. */
  check(applicationId: string): number {
    const { world } = this.truth;
    const journal = this.journalOf(applicationId);
    for (const bytes of this.acknowledged.get(applicationId) ?? []) {
      if (!journal.includes(Buffer.from(bytes)))
        world.fail(4, `The journal of ${applicationId} has lost ${Buffer.from(bytes).toString()}`);
    }
    const positions = new Set<number>();
    for (const entry of entriesIn(journal)) {
      if (entry.kind !== 'task') continue;
      const { position, containerId, exitStatus } = entry;
      const task = `Task ${position} of ${applicationId}`;
      if (positions.has(position)) world.fail(4, `${task} is committed twice.`);
      if (exitStatus === 0 && !this.ran.has(`${applicationId} ${position} ${containerId}`))
        world.fail(4, `${task} is committed, but never ran to its end in ${containerId}.`);
      positions.add(position);
    }
    return positions.size;
  }

  entries(applicationId: string): JournalEntry[] {
    return entriesIn(this.journalOf(applicationId));
  }

  /** Without its header. */
  private journalOf(applicationId: string): Buffer {
    const { disk, filesRoot } = this.truth.cluster.managers;
    const file = disk.find(`${filesRoot}/applications/${applicationId}/journal`);
    return file instanceof File ? file.content.subarray(JOURNAL_HEADER.length) : Buffer.alloc(0);
  }
}

/** Read apart from the product's reader, up to a frame that a power cut has torn. */
function entriesIn(journal: Buffer): JournalEntry[] {
  const entries: (JournalEntry | undefined)[] = [];
  for (let at = 0; at + 8 <= journal.length;) {
    const end = at + 8 + journal.readUInt32BE(at);
    if (end > journal.length) break;
    for (at += 8; at < end; at += 4 + journal.readUInt32BE(at))
      entries.push(decodeEntry(journal.subarray(at + 4, at + 4 + journal.readUInt32BE(at))));
  }
  return entries.filter((entry) => entry !== undefined);
}
