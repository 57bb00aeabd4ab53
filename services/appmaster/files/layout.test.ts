import { layOut } from './layout';

function namesOf(tasks: Record<string, string[]>, options = {}) {
  const kept = Object.entries(tasks).map(([task, names]) => ({
    task,
    files: names.map((name) => ({ name, url: '', size: 0, executable: false })),
  }));
  const { files } = layOut(kept, { byTask: false, foldsNames: false, ...options });
  return files.map(({ name }) => name);
}

test.each([
  ['unique names stay', { 1: ['out/a'], 2: ['out/A'] }, {}, ['out/a', 'out/A']],
  ['shared ones move', { 1: ['a', 'x'], 2: ['x'] }, {}, ['a', 'by-task/1/x', 'by-task/2/x']],
  ['a file gives way to a folder', { 1: ['x'], 2: ['x/y'] }, {}, ['by-task/1/x', 'x/y']],
  [
    "no task can write in another's folder",
    { 1: ['by-task/2/x'], 2: ['by-task'] },
    {},
    ['by-task/1/by-task/2/x', 'by-task/2/by-task'],
  ],
  [
    'case may not count',
    { 1: ['a'], 2: ['A'] },
    { foldsNames: true },
    ['by-task/1/a', 'by-task/2/A'],
  ],
  ['all move on request', { 'in/a.jpg': ['x'] }, { byTask: true }, ['by-task/in/a.jpg/x']],
])('%s', (_, tasks, options, expected) => {
  expect(namesOf(tasks, options)).toEqual(expected);
});
