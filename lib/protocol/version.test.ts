import { checkProtocol } from './version';

test.each([
  ['ResourceManager', undefined, undefined],
  [
    'ResourceManager',
    '3',
    'speaks protocol 3, and this ResourceManager serves 4 to 5. Upgrade the c',
  ],
  ['ResourceManager', '4', undefined],
  ['ResourceManager', '5', undefined],
  ['ResourceManager', '6', 'Upgrade the ResourceManager first'],
  ['NodeManager', '3', 'Upgrade the caller'],
  ['NodeManager', '4', undefined],
  ['NodeManager', '6', undefined],
  ['NodeManager', '7', 'Upgrade the NodeManager first'],
  ['NodeManager', 'five', 'must be a whole number'],
] as const)('a %s of protocol 5, called with %s: %s', (daemon, stated, refusal) => {
  const call = () => checkProtocol(stated, daemon, 5);
  if (refusal) expect(call).toThrow(refusal);
  else expect(call).not.toThrow();
});
