/** Turns a job file's command into arguments. An input never becomes part of a shell's text. */
import { HeddleError } from '../../lib/errors';
import { PLACEHOLDER } from '../../services/appmaster/job/plan';
import type { Command } from './values';

/** One word, whether or not it stands between double quotes. */
const INPUT = '${HEDDLE_TASK_INPUT+"$HEDDLE_TASK_INPUT"}';

type Context = "'" | '"' | '(' | '#';

/** Updates the open contexts, innermost last, for the character at `at`. */
function step(open: Context[], script: string, at: number): void {
  const [inner, character] = [open.at(-1), script[at]];
  if (inner === "'" || inner === '#') {
    if (character === (inner === '#' ? '\n' : "'")) open.pop();
  } else if (inner === '"') {
    if (character === '"') open.pop();
    else if (character === '(' && script[at - 1] === '$') open.push('(');
  } else if (character === ')') open.pop();
  else if (character === "'" || character === '"' || character === '(') open.push(character);
  else if (character === '#' && /[\s;&|(]/.test(script[at - 1] ?? ' ')) open.push('#');
}

function withInputVariable(script: string): string {
  const open: Context[] = [];
  let mayBeInDocument = false;
  let result = '';
  for (let at = 0; at < script.length; at++) {
    const inner = open.at(-1);
    const isLiteral = inner === "'" || inner === '#';
    // A backslash must not hide one: the executor would put the input itself in its place.
    const isEscape = !isLiteral && script[at] === '\\';
    if (script.startsWith(PLACEHOLDER, isEscape ? at + 1 : at)) {
      if (mayBeInDocument) {
        throw new HeddleError(
          'BAD_FILE',
          'In a shell command, {} cannot follow a <<. Write "$HEDDLE_TASK_INPUT" for the input.',
        );
      }
      result += inner === "'" ? `'${INPUT}'` : INPUT;
      at += isEscape ? 2 : 1;
    } else if (isEscape) result += script.slice(at++, at + 1);
    else {
      mayBeInDocument ||= !isLiteral && inner !== '"' && script.startsWith('<<', at);
      step(open, script, at);
      result += script.charAt(at);
    }
  }
  return result;
}

export function argumentsOf(command: Command, hasInput: boolean): readonly string[] {
  if (typeof command !== 'string') return command;
  return ['sh', '-e', '-c', hasInput ? withInputVariable(command) : command];
}
