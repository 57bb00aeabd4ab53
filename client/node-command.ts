/** The command that runs a script with the NodeManager's own Node.js, wherever that is installed. */
export function nodeCommand(script: string, ...args: readonly string[]): string[] {
  return ['/bin/sh', '-c', 'exec "$HEDDLE_NODE" "$@"', 'sh', script, ...args];
}
