import fc from 'fast-check';
import { deriveNodeKey, signToken, verifyToken } from './tokens';

const key = { keyId: 1, secret: Buffer.from('one') };
const identity = {
  kind: 'nm',
  applicationId: 'application_1_0001',
  nodeId: 'a:1',
  user: 'u',
} as const;
const token = signToken(identity, deriveNodeKey(key, 'a:1'));
const verifyOn = (nodeId, text) => verifyToken(text, () => [deriveNodeKey(key, nodeId)]);

test("a token verifies under its own node's key and no other", () => {
  expect(verifyOn('a:1', token)).toEqual(identity);
  expect(() => verifyOn('b:1', token)).toThrow('not issued by this cluster');
});

test('changing any one character spoils a token', () => {
  for (let index = 0; index < token.length; index++) {
    const altered =
      token.slice(0, index) + (token[index] === 'A' ? 'B' : 'A') + token.slice(index + 1);
    expect(() => verifyOn('a:1', altered)).toThrow(
      expect.objectContaining({ reason: 'INVALID_TOKEN' }),
    );
  }
});

test('any identifier at all gets a refusal, never a crash', () => {
  const property = fc.property(fc.json(), fc.string(), (json, password) => {
    const text = `${Buffer.from(json).toString('base64url')}.${password}`;
    expect(() => verifyOn('a:1', text)).toThrow(
      expect.objectContaining({ reason: 'INVALID_TOKEN' }),
    );
  });
  fc.assert(property, { seed: 1 });
});
