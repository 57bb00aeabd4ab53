/**
 * The command that runs a script with the NodeManager's own Node.js, wherever that is installed.
 * Stack traces follow the script's source map, if it has one.
 */
export function nodeCommand(script: string, ...args: readonly string[]): string[] {
  return ['/bin/sh', '-c', 'exec "$HEDDLE_NODE" --enable-source-maps "$@"', 'sh', script, ...args];
}
