/** Facts about this machine's processes: from /proc on Linux, and from `ps` elsewhere. */
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { errorCode } from './errors';

export interface ProcessFacts {
  readonly pid: number;
  readonly parentPid: number;
  readonly groupId: number;
  /** Unknown on macOS. */
  readonly sessionId: number | undefined;
  /** Opaque. With the pid it names one process, also after the pid has been used again. */
  readonly startTime: string;
  readonly load: ProcessLoad;
}

export interface ProcessLoad {
  /** From /proc, this includes the children that it has waited for. */
  readonly cpuMs: number;
  /** `ps` counts 1. */
  readonly threads: number;
  /** These two are from /proc. A fork has not run another program since it was made. */
  readonly residentPages?: number;
  readonly isFork?: boolean;
  /** These two are from `ps`. */
  readonly residentKb?: number;
  readonly command?: string;
}

/** Tells of live processes only: a zombie counts as gone. */
export interface ProcessTable {
  find(pid: number): Promise<ProcessFacts | undefined>;
  list(): Promise<ProcessFacts[]>;
}

/** /proc is read synchronously, which is ten times cheaper, so a long scan must take breaks. */
const READS_PER_TURN = 200;

/** /proc counts in hundredths of a second, whatever the kernel's own clock does. */
const MS_PER_TICK = 10;
const FORKED_WITHOUT_EXEC = 0x40;

let bootId: string | undefined;

function readStat(pid: number): ProcessFacts | undefined {
  let text: string;
  try {
    // Node.js has a much faster path for this encoding.
    text = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(errorCode(error) ?? '')) return undefined;
    throw error;
  }
  // The program's name comes before these fields, and may hold spaces and brackets.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  const [state, parentPid, groupId, sessionId, , , flags] = fields;
  const [threads, , startTicks, , residentPages] = fields.slice(17);
  // A process whose first thread has ended shows as a zombie while its other threads work on.
  if (startTicks === undefined || state === 'X' || (state === 'Z' && Number(threads) <= 1)) {
    return undefined;
  }
  bootId ??= readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim();
  return {
    pid,
    parentPid: Number(parentPid),
    groupId: Number(groupId),
    sessionId: Number(sessionId),
    startTime: `${bootId}+${startTicks}`,
    load: {
      cpuMs: fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) * MS_PER_TICK,
      threads: Number(threads),
      residentPages: Number(residentPages),
      isFork: (Number(flags) & FORKED_WITHOUT_EXEC) !== 0,
    },
  };
}

export const PROC_TABLE: ProcessTable = {
  find: (pid) => Promise.resolve(pid).then(readStat),
  async list() {
    const found: ProcessFacts[] = [];
    let reads = 0;
    for (const name of readdirSync('/proc')) {
      if (!/^\d+$/.test(name)) continue;
      if (++reads % READS_PER_TURN === 0) await nextTurn();
      const facts = readStat(Number(name));
      if (facts) found.push(facts);
    }
    return found;
  },
};

const PS_COLUMNS = ['pid', 'ppid', 'pgid', 'stat', 'rss', 'time', 'lstart', 'args'];
const PS_LINE =
  /^\s*(\d+)\s+(\d+)\s+(\d+)\s+[^Z\s]\S*\s+(\d+)\s+(\S+)\s+((?:\S+\s+){4}\d+)\s*(.*?)$/s;

/** `[days-]hours:minutes:seconds`, or on macOS `minutes:seconds.hundredths`. */
function parseCpuTimeMs(text: string): number {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = text.split(/[-:]/).map(Number).reverse();
  return Math.round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000);
}

function parsePsLine(line: string): ProcessFacts[] {
  const [, pid, parentPid, groupId, residentKb, time = '', startTime, command] =
    PS_LINE.exec(line) ?? [];
  if (startTime === undefined) return [];
  return [
    {
      pid: Number(pid),
      parentPid: Number(parentPid),
      groupId: Number(groupId),
      sessionId: undefined,
      startTime: startTime.replace(/\s+/g, ' '),
      load: { cpuMs: parseCpuTimeMs(time), threads: 1, residentKb: Number(residentKb), command },
    },
  ];
}

function runPs(selection: readonly string[]): Promise<ProcessFacts[]> {
  // A start time is compared as text, so neither the language nor the time zone may vary.
  const env = { PATH: '/bin:/usr/bin', LC_ALL: 'C', TZ: 'UTC' };
  return new Promise((resolve, reject) => {
    const ps = execFile(
      'ps',
      [...selection, '-ww', ...PS_COLUMNS.flatMap((name) => ['-o', `${name}=`])],
      { env, maxBuffer: Infinity },
      (error: Error | null, output) => {
        // Status 1 means that no process matched.
        if (error && ps.exitCode !== 1) reject(error);
        else {
          const found = output.split('\n').flatMap(parsePsLine);
          resolve(found.filter(({ pid }) => pid !== ps.pid));
        }
      },
    );
  });
}

export const PS_TABLE: ProcessTable = {
  find: async (pid) => (await runPs(['-p', String(pid)]))[0],
  list: () => runPs(['-A']),
};

export const PROCESS_TABLE: ProcessTable = process.platform === 'linux' ? PROC_TABLE : PS_TABLE;

/** Undefined when there is no such live process. */
export async function startTimeOf(pid: number, table = PROCESS_TABLE): Promise<string | undefined> {
  return (await table.find(pid))?.startTime;
}

/** Given a `startTime`, a later process with the same pid does not count. */
export async function isAlive(
  pid: number,
  startTime?: string,
  table = PROCESS_TABLE,
): Promise<boolean> {
  const actual = await startTimeOf(pid, table);
  return actual !== undefined && (startTime === undefined || actual === startTime);
}

/** Whether one start time is no earlier than another of the same boot. Only /proc can tell. */
export function startedSince(startTime: string, since: string): boolean {
  const [boot, ticks] = startTime.split('+');
  const [sinceBoot, sinceTicks] = since.split('+');
  return boot === sinceBoot && Number(ticks) >= Number(sinceTicks);
}

/** The processes of `all` that pass `isRoot`, then their children, and so on. */
export function withDescendants(
  all: readonly ProcessFacts[],
  isRoot: (facts: ProcessFacts) => boolean,
): ProcessFacts[] {
  const children = new Map<number, ProcessFacts[]>();
  for (const facts of all) {
    const siblings = children.get(facts.parentPid);
    if (siblings) siblings.push(facts);
    else children.set(facts.parentPid, [facts]);
  }
  const found = new Set(all.filter(isRoot));
  for (const { pid } of found) children.get(pid)?.forEach((child) => found.add(child));
  return [...found];
}

/**
 * The pids of the children of `pid`, of theirs, and so on, parents first. Ask before signalling
 * anything: a process whose parent has ended can no longer be traced.
 */
export async function descendantsOf(pid: number, table = PROCESS_TABLE): Promise<number[]> {
  const found = withDescendants(await table.list(), (facts) => facts.parentPid === pid);
  return found.map((facts) => facts.pid);
}

/**
 * Signals a process, or a process group given as a negative number, and says whether it took the
 * signal: it may have ended, or become another user's. Signal 0 only asks.
 */
export function sendSignal(target: number, signal: NodeJS.Signals | 0): boolean {
  // These would reach this process's own group, init, or everything.
  if (Math.abs(target) <= 1) throw new Error(`Broken invariant: a signal to ${target}`);
  try {
    return process.kill(target, signal);
  } catch (error) {
    if (['ESRCH', 'EPERM'].includes(errorCode(error) ?? '')) return false;
    throw error;
  }
}
