import { formatJoinToken } from './credentials';
import { quote } from './errors';
import { withoutSecrets } from './secrets';
import { signToken } from './tokens';

const token = signToken({ kind: 'join' }, { keyId: 1, secret: Buffer.from('key') });

test.each([
  [`Bearer ${token}.`, 'Bearer (hidden).'],
  [`a\n${token}`, 'a\n(hidden)'],
  [formatJoinToken({ addresses: ['h:1'], secret: token }), '(hidden)'],
  ['-----BEGIN PRIVATE KEY-----\nMIGH+/\nAg==\n-----END', '(hidden)-----END'],
  ['from https://me:p@ss@host/a?sig=1&b=2.', 'from https://host/a.'],
  ['Is https://host/a there? me@host', 'Is https://host/a there? me@host'],
])('%#: text and its JSON lose the secret, and nothing else', (text, expected) => {
  expect(withoutSecrets(text)).toBe(expected);
  expect(JSON.parse(withoutSecrets(JSON.stringify(text)))).toBe(expected);
});

test('a token that is typed in the wrong place is not quoted back', () => {
  expect(quote(token)).toBe('"(hidden)"');
});
