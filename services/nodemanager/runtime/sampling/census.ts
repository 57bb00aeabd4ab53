/** One listing of the machine's processes, indexed so that every container can share it. */
import { lstat, readFile } from 'node:fs/promises';
import { type ProcessFacts, type ProcessTable, startedSince } from '../../../../lib/processes';

const MARKER = 'HEDDLE_WORK_DIR=';
/** A task's work folder lies inside its container's. */
const CONTAINER_FOLDER = /^.*\/container_[e\d_]+(?=\/|$)/s;

export interface Census {
  readonly byPid: ReadonlyMap<number, ProcessFacts>;
  readonly byParent: ReadonlyMap<number, readonly ProcessFacts[]>;
  /** Each process is under the leader of its group, and under that of its session. */
  readonly byLeader: ReadonlyMap<number, readonly ProcessFacts[]>;
  /** Those outside their parent's session, by the container's work folder that they name. */
  readonly byWorkFolder: ReadonlyMap<string, readonly ProcessFacts[]>;
}

function file<Key>(index: Map<Key, ProcessFacts[]>, key: Key, facts: ProcessFacts): void {
  const others = index.get(key);
  if (others) others.push(facts);
  else index.set(key, [facts]);
}

/** Or one user could have a process charged to another's container, and so get that killed. */
async function mayBelongTo(pid: number, workFolder: string): Promise<boolean> {
  try {
    const { uid } = await lstat(workFolder);
    return uid === process.geteuid?.() || uid === (await lstat(`/proc/${pid}`)).uid;
  } catch {
    return false;
  }
}

/** '' if it names none, and undefined if that cannot be told yet, as in mid-exec. */
async function workFolderOf(pid: number): Promise<string | undefined> {
  const environment = await readFile(`/proc/${pid}/environ`, 'utf8').catch(() => '\0');
  if (environment === '') return undefined;
  const entry = environment.split('\0').find((each) => each.startsWith(MARKER));
  const folder = CONTAINER_FOLDER.exec(entry?.slice(MARKER.length) ?? '')?.[0];
  return folder !== undefined && (await mayBelongTo(pid, folder)) ? folder : '';
}

export class CensusTaker {
  private last: Promise<unknown> = Promise.resolve();
  private next: Promise<Census> | undefined;
  private earliestStart: string | undefined;
  /** By pid and start time, for the processes of the last census. */
  private workFolders = new Map<string, string>();

  constructor(private readonly table: ProcessTable) {}

  /** No environment is read of a process that is older than every container. */
  noteContainer(startTime: string): void {
    if (!startedSince(startTime, this.earliestStart ?? '')) this.earliestStart = startTime;
  }

  /** A listing that begins after this call. Callers that come together share one. */
  take(): Promise<Census> {
    if (this.next) return this.next;
    this.next = this.last.then(async () => {
      this.next = undefined;
      return this.index(await this.table.list());
    });
    this.last = this.next.catch(() => undefined);
    return this.next;
  }

  private async index(all: readonly ProcessFacts[]): Promise<Census> {
    const byPid = new Map(all.map((facts) => [facts.pid, facts]));
    const byParent = new Map<number, ProcessFacts[]>();
    const byLeader = new Map<number, ProcessFacts[]>();
    const byWorkFolder = new Map<string, ProcessFacts[]>();
    const workFolders = new Map<string, string>();
    for (const facts of all) {
      const { pid, parentPid, groupId, sessionId, startTime } = facts;
      file(byParent, parentPid, facts);
      file(byLeader, groupId, facts);
      if (sessionId === undefined) continue;
      if (sessionId !== groupId) file(byLeader, sessionId, facts);
      const isWrapper = parentPid === process.pid && process.pid !== 1;
      if (isWrapper || byPid.get(parentPid)?.sessionId === sessionId) continue;
      if (!startedSince(startTime, this.earliestStart ?? '')) continue;
      const key = `${pid} ${startTime}`;
      const folder = this.workFolders.get(key) ?? (await workFolderOf(pid));
      if (folder !== undefined) workFolders.set(key, folder);
      if (folder) file(byWorkFolder, folder, facts);
    }
    this.workFolders = workFolders;
    return { byPid, byParent, byLeader, byWorkFolder };
  }
}
