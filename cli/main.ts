/** The `heddle` binary. A command's file loads anything heavy inside its action, never at its top. */
import type { Command } from 'commander';
import { runProgram } from './program';

/** In the order of `heddle --help`. */
const COMMANDS: readonly ((program: Command) => void)[] = [
  // Jobs.
  // Clusters.
];

void runProgram(COMMANDS);
