/** Slips with `--each-file` and `--output` that can be seen before anything has run. */
import { existsSync, statSync } from 'node:fs';
import { HeddleError, quote } from '../../lib/errors';
import { UsageError } from '../failure';
import type { JobFlags } from './flags';

/** A shell that expands a pattern leaves its second match in the program's place. */
function checkQuoted(command: readonly string[], typed: readonly string[]): void {
  const [program = ''] = command;
  const [flag, first = ''] = typed.slice(-command.length - 2);
  if (flag !== '--each-file' && flag !== '--output') return;
  if (!command.includes('--') || !existsSync(first) || !existsSync(program)) return;
  throw new UsageError(
    `${flag} takes one pattern, but was given ${quote(first)}, ${quote(program)} and perhaps ` +
      `more. Put the pattern in quotes, as in ${flag} '*.jpg', so that your shell leaves it alone.`,
  );
}

export function checkFileFlags(command: readonly string[], flags: JobFlags): void {
  checkQuoted(command, process.argv);
  const { output, outputDir, force, byTask, detach } = flags;
  if (outputDir === undefined && !force && !byTask) return;
  const flag = force ? '--force' : byTask ? '--by-task' : '--output-dir';
  if (!output) throw new UsageError(`${flag} is for kept files: name those with --output.`);
  if (detach) {
    throw new UsageError(
      `A detached run fetches nothing: leave out ${flag}, and run \`heddle fetch\` later.`,
    );
  }
  if (outputDir !== undefined && existsSync(outputDir) && !statSync(outputDir).isDirectory()) {
    throw new HeddleError('BAD_FILE', `--output-dir names ${quote(outputDir)}, which is a file.`);
  }
}
