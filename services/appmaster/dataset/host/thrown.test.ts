import { decodeThrown, encodeThrown, reportOn } from './thrown';

const OURS = ['/opt/heddle/dist/', '/work/dataset-runner.cjs'];

function withStack(error: Error, ...frames: string[]) {
  const stack = [String(error), ...frames.map((frame) => `    at ${frame}`)].join('\n');
  return Object.assign(error, { stack });
}

test("an error keeps its class, fields, cause and author's frames on its way from a task", () => {
  const cause = withStack(new Error('inner'), 'Object.openSync (node:fs:573:18)', '/ada/a.ts:1:2');
  const thrown = withStack(
    Object.assign(new TypeError('two\nlines', { cause }), { code: 7, socket: {} }),
    'JSON.parse (<anonymous>)',
    'parse (/ada/my job.ts:3:9)',
    'Handle.map (/opt/heddle/dist/dataset.js:9:9)',
    'Array.reduce (<anonymous>)',
    'async drain (/work/dataset-runner.cjs:9:9)',
  );
  const error = decodeThrown(encodeThrown(thrown, OURS), 'in task 1');
  expect(error).toBeInstanceOf(TypeError);
  expect([error.message, Object.entries(error)]).toEqual(['two\nlines', [['code', 7]]]);
  expect(reportOn(error, OURS)).toEqual({
    summary: 'TypeError: two (my job.ts:3)',
    text: [
      'TypeError: two',
      'lines',
      '    at JSON.parse (<anonymous>)',
      '    at parse (/ada/my job.ts:3:9)',
      '    in task 1',
      'Caused by: Error: inner',
      '    at /ada/a.ts:1:2',
    ].join('\n'),
  });
});

test('what is no error, or is its own cause, is still reported', () => {
  expect(reportOn({ bad: 1 }, OURS).summary).toMatch(/^Error: { bad: 1 } was thrown/);
  const loop = withStack(new Error('again'));
  loop.cause = loop;
  expect(reportOn(loop, OURS).text).toMatch(/^Error: again(\nCaused by: Error: again){8}$/);
});
