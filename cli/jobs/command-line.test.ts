import { InvalidArgumentError } from 'commander';
import { parseExecutorRange } from '../../services/appmaster/job';
import { splitInputLines } from '../../services/appmaster/job/input-lines';
import { countsValue } from '../options';
import { rangeValue, variableValue } from './flags';
import { scratchHint } from './scratch-hint';

describe('--array', () => {
  test.each([
    ['1-1000', 1, 1000, 1],
    ['0-0', 0, 0, 1],
    ['0-100:10', 0, 100, 10],
    [' 3..5 ', 3, 5, 1],
  ])('reads %j', (text, first, last, step) => {
    expect(rangeValue(text)).toEqual({ kind: 'range', first, last, step });
  });

  test.each(['', '10', '5-1', '1-5:0', '-1-5', '1,2', '1-1e3'])('refuses %j', (text) => {
    expect(() => rangeValue(text)).toThrow(InvalidArgumentError);
  });
});

describe('--executors', () => {
  test.each([
    ['8', { max: 8 }],
    ['0-4', { min: 0, max: 4 }],
    [' 2 .. 2 ', { min: 2, max: 2 }],
  ])('reads %j', (text, range) => expect(parseExecutorRange(text)).toEqual(range));

  test.each(['', '0', '0-0', '5-1', '-3', '2-', '1.5', '1001', '1-1001'])('refuses %j', (text) => {
    expect(() => parseExecutorRange(text)).toThrow(/executor|ends before/);
  });
});

test('--env splits at the first equals sign, or copies', () => {
  expect(variableValue('A=b=c\nd', {})).toEqual(['A', 'b=c\nd']);
  expect(variableValue('A=', { A: 'mine' })).toEqual(['A', '']);
  expect(variableValue('A', { A: 'mine' })).toEqual(['A', 'mine']);
  expect(() => variableValue('toString', {})).toThrow('toString is not set here');
  expect(() => variableValue('1A=b', {})).toThrow(InvalidArgumentError);
});

test('--resource takes a name and a count', () => {
  expect(countsValue('yarn.io/gpu=2', { fpga: 1 })).toEqual({ 'yarn.io/gpu': 2, fpga: 1 });
  for (const text of ['gpu', 'gpu=-1', 'gpu=0.5', '__proto__=1', 'vcores=2', 'gpu=99999999999']) {
    expect(() => countsValue(text)).toThrow(InvalidArgumentError);
  }
});

describe('--each-line', () => {
  test.each(['a\nb\n', 'a\nb', 'a\r\nb\r\n', 'a\r\nb\r', 'a\rb\r', '\na\n \t\n\r\nb\n\n'])(
    'finds two lines in %j',
    (text) => expect(splitInputLines(text, 'f')).toEqual(['a', 'b']),
  );

  test('keeps everything within a line', () => {
    expect(splitInputLines(' a \n#b\nc\rd\n a \n', 'f')).toEqual([' a ', '#b', 'c\rd', ' a ']);
  });

  test.each([
    ['\n \n', 'f has no lines'],
    ['a\n\nb\0c', 'f, line 3, holds a NUL'],
    [`a\n${'é'.repeat(70_000)}`, 'f, line 2, is longer than'],
  ])('refusal %#', (text, message) => {
    expect(() => splitInputLines(text, 'f')).toThrow(message);
  });
});

describe('the hint about the scratch folder', () => {
  const here = ['.', 'data.txt', './run.sh', 'make', '/etc/hosts'];
  const hint = (command: string[], exitStatus: number, more = {}) =>
    scratchHint({ command, exitStatus, sent: [], ...more }, (path) => here.includes(path));

  test('names a path that is only here', () => {
    expect(hint(['./run.sh'], 127)).toMatch(/^"\.\/run\.sh" is here.*--file.*--cwd/);
    expect(hint(['sh', '-c', 'wc <data.txt'], 1)).toMatch(/^"data.txt" is here/);
    expect(hint(['wc', '{}'], 1, { input: 'data.txt' })).toMatch(/^"data.txt" is here/);
  });

  test('explains a program that was not found', () => {
    expect(hint(['run.sh'], 127, { sent: ['run.sh'] })).toMatch('write ./run.sh');
    expect(hint(['nowhere'], 127)).toMatch('installed on the nodes');
  });

  test('is silent when the folder is not the cause', () => {
    expect(hint(['make', '.', '/etc/hosts'], 2)).toBeUndefined();
    expect(hint(['wc', 'data.txt'], 1, { sent: ['data.txt'] })).toBeUndefined();
    expect(hint(['./run.sh'], -1000, { sent: ['run.sh'] })).toBeUndefined();
    expect(hint(['wc', 'data.txt'], -200)).toBeUndefined();
  });
});
