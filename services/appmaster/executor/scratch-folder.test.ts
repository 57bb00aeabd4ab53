import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ScratchFolder } from './scratch-folder';

jest.mock('node:fs', () => {
  const real = jest.requireActual('node:fs');
  return { ...real, lstatSync: jest.fn(real.lstatSync) };
});

const FILE_COUNT = 100;
const root = mkdtempSync(join(tmpdir(), 'heddle-scratch-'));
const shipped = join(root, 'shipped');
const scratch = new ScratchFolder(join(root, 'task'), shipped);
let nowMs = 0;

const shell = (script: string, cwd = scratch.path) =>
  execFileSync('sh', ['-ec', script], { cwd, encoding: 'utf8' });
const contents = (cwd?: string) => shell('(find .; grep -r . .) | LC_ALL=C sort', cwd);

beforeAll(async () => {
  jest.spyOn(performance, 'now').mockImplementation(() => nowMs);
  mkdirSync(join(shipped, 'dir/é'), { recursive: true });
  for (let n = 0; n < FILE_COUNT; n++) writeFileSync(join(shipped, `dir/${n}`), `${n}\n`);
  for (const name of ['top', 'dir/é/é']) writeFileSync(join(shipped, name), 'text\n');
  await scratch.reset();
});

afterAll(() => {
  scratch.close();
  rmSync(root, { recursive: true });
});

test.each([
  'echo TEXT >top; rm dir/1; mv dir/2 dir/3; touch new dir/né',
  'rm top; mkdir -p top/x new/y; chmod 0 new/y new',
  'chmod 0 dir',
  'mv dir moved; ln -s moved dir',
  'rm -r dir/é; mkdir dir/é',
  'rm -r "$PWD"; mkdir "$PWD"',
  'mv "$PWD" ../elsewhere',
  'n=0; while [ $((n += 1)) -lt 9000 ]; do echo >>a; echo >>b; done; echo last >dir/4',
])('a large folder is put back after `%s`, and after the next change', async (damage) => {
  for (const script of [damage, 'echo more >>dir/é/é', 'echo more >>top; touch dir/new']) {
    shell(script);
    await scratch.reset();
    expect(contents()).toBe(contents(shipped));
  }
});

test.each([
  ['watched', ''],
  ['no longer watched', 'chmod 700 dir; '],
])('what a task added to a folder that is %s is known until it is undone', async (_, before) => {
  shell(`${before}touch new dir/é/né; echo more >>top`);
  const added = (await scratch.additions()).filter((name) => existsSync(join(scratch.path, name)));
  expect(added.sort()).toEqual(['dir/é/né', 'new']);
  const isAsShipped = (name: string) =>
    scratch.isAsShipped(name, lstatSync(join(scratch.path, name)));
  expect(['dir/é/é', 'top', 'new'].map(isAsShipped)).toEqual([true, false, false]);
  await scratch.reset();
  expect(contents()).toBe(contents(shipped));
});

test('a write that no watch reports is undone in time', async () => {
  shell('ln top ../alias; echo spoilt >../alias; rm ../alias');
  nowMs += 1000;
  await scratch.reset();
  expect(contents()).toBe(contents(shipped));
});

test('on Linux, the files that a task left alone are not looked at', async () => {
  shell('echo changed >dir/5; touch output dir/output');
  jest.mocked(lstatSync).mockClear();
  await scratch.reset();
  const lookedAtAll = jest.mocked(lstatSync).mock.calls.length >= FILE_COUNT;
  expect(lookedAtAll).toBe(process.platform !== 'linux');
  expect(contents()).toBe(contents(shipped));
});
