/** `heddle run --each-line files.txt -- sha256sum {}` over real files, on any kind of cluster. */
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { scratchFolder } from './scratch';

const FILE_COUNT = 1000;
const LIBRARIES = ['zod', 'yaml', '@grpc/grpc-js'];
/** Names that a shell, or a careless replacement, would spoil. */
const AWKWARD_NAMES = [`it's "quoted"`, '$HOME `id` $&', 'two  spaces; *', 'größe {} 文件'];

/** Runs a program where the tasks run, and returns its stdout. It must throw on failure. */
export type Exec = (command: string[]) => string | Promise<string>;

const execHere: Exec = ([program, ...args]) => execFileSync(program!, args).toString();

/**
 * An input that holds its task until the test opens it, so that a fault provably lands mid-job.
 * It is a named pipe while closed, and an empty file afterwards. Nodes that share no storage each
 * need a Gate of their own, at the same path.
 */
export class Gate {
  constructor(
    readonly path: string,
    private readonly exec: Exec = execHere,
  ) {}

  /** The held task's command line. */
  get command(): string {
    return `sha256sum ${this.path}`;
  }

  async close(): Promise<void> {
    await this.shell('rm -f "$1" && mkfifo -m 666 "$1"');
  }

  /** Whether a task waits here. Linux only. */
  async isReached(): Promise<boolean> {
    const commands = await this.shell(String.raw`cat /proc/[0-9]*/cmdline 2>&- | tr '\0' ' '`);
    return commands.includes(this.command);
  }

  /** Lets through the tasks that wait, and all later ones. */
  async open(): Promise<void> {
    await this.shell('exec 3<>"$1" && : >"$1.open" && mv "$1.open" "$1"');
  }

  private async shell(script: string): Promise<string> {
    return this.exec(['sh', '-c', script, 'sh', this.path]);
  }
}

function* libraryFiles(): Generator<string> {
  for (const library of LIBRARIES) {
    const root = join(__dirname, '../../node_modules', library);
    for (const name of readdirSync(root, { recursive: true, encoding: 'utf8' }).sort()) {
      if (statSync(join(root, name)).isFile()) yield join(root, name);
    }
  }
}

function sortedLines(text: string): string[] {
  return text.split(/(?<=\n)/).sort();
}

export class ChecksumJob {
  /** Run `heddle` here. It holds the folder `inputs`, and the list. */
  readonly folder = scratchFolder();
  private readonly names: string[] = [];
  private readonly checksums: string;

  constructor() {
    mkdirSync(join(this.folder, 'inputs'));
    for (const source of libraryFiles()) {
      const number = this.names.length;
      if (number === FILE_COUNT) break;
      const name = `inputs/${number} ${AWKWARD_NAMES[number] ?? basename(source)}`;
      copyFileSync(source, join(this.folder, name));
      this.names.push(name);
    }
    expect(this.names).toHaveLength(FILE_COUNT);
    this.checksums = execFileSync('sha256sum', this.names, { cwd: this.folder }).toString();
  }

  /**
   * Writes files.txt, with gates' paths before the first file and halfway through. Returns the
   * arguments for `heddle`, and a check of its stdout. `shared` nodes read the files where they
   * are; to the others they are `shipped`.
   */
  prepare(storage: 'shared' | 'shipped', gates: { first?: string[]; halfway?: string[] } = {}) {
    const { first = [], halfway = [] } = gates;
    const lines = [...first, ...this.names.toSpliced(FILE_COUNT / 2, 0, ...halfway)];
    writeFileSync(join(this.folder, 'files.txt'), `${lines.join('\n')}\n`);
    const emptyDigest = createHash('sha256').digest('hex');
    const gateLines = [...first, ...halfway].map((path) => `${emptyDigest}  ${path}\n`);
    const where = storage === 'shared' ? ['--cwd', this.folder] : ['--file', 'inputs'];
    return {
      args: ['run', '--each-line', 'files.txt', ...where, '--', 'sha256sum', '{}'],
      /** Exactly the lines that `sha256sum` gives, in any order: none lost, and none doubled. */
      expectExactOutput: (stdout: string) => {
        expect(sortedLines(stdout)).toEqual(sortedLines(this.checksums + gateLines.join('')));
      },
    };
  }
}
