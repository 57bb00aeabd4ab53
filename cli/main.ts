/** The `heddle` binary. A command's file loads anything heavy inside its action, never at its top. */
import type { Command } from 'commander';
import { addAdminCommand } from './commands/admin';
import { addHealthCommand } from './commands/health';
import { addLocalCommand } from './commands/local';
import { runProgram } from './program';

/** In the order of `heddle --help`. */
const COMMANDS: readonly ((program: Command) => void)[] = [
  // Jobs.
  // Clusters.
  addLocalCommand,
  addAdminCommand,
  addHealthCommand,
];

void runProgram(COMMANDS);
