import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { findInputFiles } from './input-files';

const root = mkdtempSync(join(tmpdir(), 'heddle-inputs-'));

beforeAll(() => {
  for (const name of ['p/a.jpg', 'p/[a].jpg', 'p/.h.jpg', 'p/d/a.jpg', 'p/d/b.png', 'q/p/a.jpg']) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), name);
  }
  symlinkSync('..', join(root, 'p/d/up'));
  symlinkSync('a.jpg', join(root, 'p/link.jpg'));
  symlinkSync('nowhere', join(root, 'p/broken.jpg'));
});
afterAll(() => rmSync(root, { recursive: true }));

test.each([
  ['p/*.jpg', ['p/[a].jpg', 'p/a.jpg', 'p/link.jpg']],
  ['p/**/a.jpg', ['p/a.jpg', 'p/d/a.jpg']],
  ['p/d/*.{png,jpg,p?g}', ['d/a.jpg', 'd/b.png']],
  ['p/d/*/a.jpg', ['d/up/a.jpg']],
  ['p/[a].jpg', ['[a].jpg']],
])('%s, outside the current folder, gives names that stay inside', (pattern, names) => {
  for (const base of [root, relative('.', root)]) {
    expect(findInputFiles(`${base}/${pattern}`).map(({ name }) => name)).toEqual(names);
  }
});

test.each([
  ['p', /It is a folder: .*p\/\*\*/],
  ['p/a.jpg/*', /No file matches/],
  ['{p,q/p}/a*', /would both be named "p\/a.jpg"/],
])('%s is refused', (pattern, message) => {
  expect(() => findInputFiles(`${root}/${pattern}`)).toThrow(message);
});
