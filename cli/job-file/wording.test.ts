import { withKeysForFlags } from './wording';

test.each([
  ['Leave out either --output or --cwd.', 'Leave out either `outputs` or `cwd`.'],
  ['It needs more than 64 MB. Try --memory 320m', 'It needs more than 64 MB. Try `memory: 320m`'],
  [
    '"a \\" --file" is absent: ship it with --file.',
    '"a \\" --file" is absent: ship it with `files`.',
  ],
  ['Give --output-dir.', 'Give --output-dir.'],
])('%s', (message, expected) => {
  expect(withKeysForFlags(message)).toBe(expected);
});
