import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HEDDLE, RunningCommand, scratchFolder, type TestCluster } from '../support';

export const ROOT = join(__dirname, '../..');
export const EXAMPLES = join(ROOT, 'examples');

export const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
export const linesOf = (text: string) => text.split('\n').slice(0, -1);

/** Runs a script in the repository's root, where the examples say to be. It must succeed. */
export async function shell(script: string, env: Record<string, string> = {}) {
  const command = new RunningCommand('sh', ['-ec', script], {
    cwd: ROOT,
    env: { LC_ALL: 'C', ...env },
  });
  const { status, stdout, stderr } = await command.result;
  if (status !== 0) throw new Error(`${script}\nended with ${status}:\n${stdout}${stderr}`);
  return stdout;
}

/** Runs the commands in an example's header, but on `cluster`, and with a /tmp of their own. */
export async function runHeader(cluster: TestCluster, example: string) {
  const tmp = scratchFolder();
  const script = [...read(EXAMPLES, example).matchAll(/^(?:\/\/|#) {3}(.*)/gm)]
    .map(([, line]) => line!)
    // It needs PyPI, and has been run before these tests.
    .filter((line) => !line.endsWith('prepare.sh'))
    .join('\n')
    .replaceAll(' --local', '')
    .replaceAll('/tmp/', '"$SCRATCH"/')
    .replaceAll('npx heddle', '"$NODE" "$CLI"');
  expect(script).toContain('examples/');
  const env = { NODE: process.execPath, CLI: HEDDLE, SCRATCH: tmp };
  return { tmp, stdout: await shell(script, { ...env, HEDDLE_CLUSTER: cluster.clientFile }) };
}
