/** `heddle submit`: a file's extension says what kind of job it is. */
import { extname } from 'node:path';
import { quote } from '../../lib/errors';
import { UsageError } from '../failure';
import type { JobFlags } from './flags';

export interface SubmitFlags extends JobFlags {
  readonly driverMemory?: number;
  readonly check?: boolean;
}

/** A parsed `submit` command line. */
export interface SubmitLine {
  readonly file: string;
  readonly args: readonly string[];
  readonly flags: SubmitFlags;
  /** Such as `--memory`: those that were typed, which each kind either uses or refuses. */
  readonly typedFlags: readonly string[];
  readonly clientFile: string | undefined;
}

interface FileKind {
  readonly extensions: readonly string[];
  /** Returns the exit status. */
  readonly submit: (line: SubmitLine) => Promise<number>;
}

const KINDS: readonly FileKind[] = [
  {
    extensions: ['.yaml', '.yml'],
    submit: async (line) => (await import('../job-file/submit')).submitJobFile(line),
  },
  {
    extensions: ['.mjs', '.js', '.cjs', '.ts', '.mts'],
    submit: async (line) => (await import('./dataset-program')).submitProgram(line),
  },
];

/** Returns the exit status. */
export function submitFile(line: SubmitLine): Promise<number> {
  const extension = extname(line.file).toLowerCase();
  const kind = KINDS.find(({ extensions }) => extensions.includes(extension));
  if (line.flags.check && !kind?.extensions.includes('.yaml')) {
    throw new UsageError('--check is for a job file (.yaml or .yml).');
  }
  if (kind) return kind.submit(line);
  throw new UsageError(
    `${quote(line.file)} is neither a dataset program (.mjs, .js, .cjs, .ts or .mts) nor a job ` +
      'file (.yaml or .yml). To run a command, use `heddle run`.',
  );
}
