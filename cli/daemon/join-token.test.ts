import { chmodSync } from 'node:fs';
import { formatJoinToken } from '../../lib/credentials';
import { useFolder } from '../../lib/tls/testing/operator';
import { hideJoinToken, joinTokenOf } from './join-token';

const folder = useFolder();
const token = formatJoinToken({ addresses: ['rm:8031'], secret: 'secret' });

test.each([
  [['--join', token, '--port=1'], 'heddle nodemanager --join (hidden) --port=1'],
  [[`--join=${token}`], 'heddle nodemanager --join=(hidden)'],
  [['--join-file', 'token'], 'node'],
])('process listings show no join token (%#)', (flags, title) => {
  const own = { argv: ['node', 'heddle.js', 'nodemanager', ...flags], title: 'node' };
  hideJoinToken(own);
  expect(own.title).toBe(title);
});

test.each([
  [0o644, 1],
  [0o600, 0],
])('only a token file that others can read brings a warning (%#)', async (mode, warnings) => {
  const file = folder.write('token', token);
  chmodSync(file, mode);
  const warn = jest.fn();
  expect(await joinTokenOf({ join: undefined, 'join-file': file }, warn)).toBe(token);
  expect(warn).toHaveBeenCalledTimes(warnings);
});
