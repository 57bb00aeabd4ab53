import { checkLaunchContext } from './launch-context';

const url = `heddle:sha256:${'0'.repeat(64)}`;
const named = (...names: string[]) => ({ localResources: names.map((name) => ({ name, url })) });

test('any text may be an argument or a value, and a file may lie in a subfolder', () => {
  const context = {
    command: ['a b', '', '$(x)\n'],
    environment: { _A1: '= "' },
    ...named('a/b', 'a/c', '-x'),
  };
  expect(() => checkLaunchContext(context)).not.toThrow();
});

test.each([
  ['NUL character', { command: ['a\0'] }],
  ['not a variable name', { environment: { 'A=B': '' } }],
  ['not a path inside', named('../x')],
  ['not a path inside', named('/x')],
  ['both named', named('x', 'x')],
  ['would lie inside', named('x/y/z', 'x')],
  ["not an uploaded file's URL", { localResources: [{ name: 'x', url: 'x' }] }],
  ['not an absolute path', { workingDirectory: 'x' }],
  ['above the limit of 131071', { command: ['x'.repeat(131_072)] }],
  ['above the limit of 524288', { command: Array.from({ length: 6 }, () => 'x'.repeat(100_000)) }],
  ['whole number', { timeoutMs: -1 }],
])('a context is refused with "%s"', (message, changes) => {
  expect(() => checkLaunchContext({ command: ['a'], ...changes })).toThrow(message);
});
