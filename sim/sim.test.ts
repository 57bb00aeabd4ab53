import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { cwd: __dirname });
const hashesIn = ({ stdout }) => stdout.match(/^\d+ [0-9a-f]{64}$/gm);

test('seeds pass, and one replays exactly in another process, whatever ran before it', async () => {
  const many = hashesIn(await node('run.mjs', '--seeds', '4', '--hash'));
  expect(new Set(many.map((line) => line.split(' ')[1])).size).toBe(4);
  const alone = hashesIn(await node('run.mjs', '--first', '4', '--seeds', '1', '--hash'));
  expect(alone).toEqual([many[3]]);
});

test('a planted bug that no longer applies is refused', async () => {
  const script = `
    const { loadSimulator } = await import('./bundle.mjs');
    await loadSimulator([{ file: 'lib/timers.ts', from: 'no such text', to: '' }]);`;
  await expect(node('--input-type=module', '-e', script)).rejects.toThrow(/no longer applies/);
});
