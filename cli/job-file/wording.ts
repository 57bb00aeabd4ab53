/** Groups run on the code of `heddle run`, whose messages advise flags. A job file has keys for them. */

const KEYS: Readonly<Record<string, string>> = { file: 'files', output: 'outputs', cwd: 'cwd' };

/** Quoted text is the user's own, and is passed over. */
const FLAG = /"(?:[^"\\]|\\.)*"|(?<= )--(?:(file|output|cwd)(?![\w-])|memory (\d+m))/g;

export function withKeysForFlags(message: string): string {
  return message.replace(FLAG, (whole, flag?: string, size?: string) => {
    if (size !== undefined) return `\`memory: ${size}\``;
    return flag === undefined ? whole : `\`${KEYS[flag] ?? flag}\``;
  });
}
