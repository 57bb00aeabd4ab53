/** What containers leave on the machine, found without asking Heddle. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';

export interface ContainerProcess {
  readonly pid: number;
  readonly containerId: string;
  readonly workDir: string;
  /** Its arguments, joined by spaces. */
  readonly command: string;
}

interface Listed {
  readonly pid: number;
  readonly command: string;
  readonly environment: readonly string[];
}

function listFromProc(): Listed[] {
  const read = (pid: string, name: string) =>
    readFileSync(`/proc/${pid}/${name}`, 'utf8').split('\0');
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const command = read(pid, 'cmdline').join(' ').trim();
        return [{ pid: Number(pid), command, environment: read(pid, 'environ') }];
      } catch {
        // It has ended, or is another user's.
        return [];
      }
    });
}

function listFromPs(): Listed[] {
  const list = (...flags: string[]) =>
    execFileSync('ps', ['-Aww', ...flags, '-o', 'pid=,command='], { maxBuffer: Infinity })
      .toString()
      .split('\n')
      .map((line) => line.trim().split(' '));
  const commands = new Map(list().map(([pid, ...words]) => [pid, words.join(' ')]));
  return list('-E').map(([pid, ...words]) => ({
    pid: Number(pid),
    command: commands.get(pid) ?? '',
    environment: words,
  }));
}

/** Every process, wrappers and descendants included, of a container that works beneath `dir`. */
export function containerProcesses(dir: string): ContainerProcess[] {
  const all = process.platform === 'linux' ? listFromProc() : listFromPs();
  return all.flatMap(({ pid, command, environment }) => {
    const valueOf = (name: string) =>
      environment.find((entry) => entry.startsWith(`${name}=`))?.slice(name.length + 1) ?? '';
    const workDir = valueOf('HEDDLE_WORK_DIR');
    if (!workDir.startsWith(dir + sep)) return [];
    return [{ pid, command, workDir, containerId: valueOf('CONTAINER_ID') }];
  });
}

/** The containers' work folders in one NodeManager's data folder. */
export function workFolders(nodeDir: string): string[] {
  const work = join(nodeDir, 'work');
  return readdirSync(work).map((name) => join(work, name));
}
