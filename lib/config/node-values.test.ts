import fc from 'fast-check';
import { pause, PERCENTAGE, SCRIPTS, scriptWord, SERVICES } from './node-values';

test('scripts are split at commas and spaces, except inside quotes', () => {
  expect(SCRIPTS.parse(`a.sh -v "x, y",'/opt/my checks/b' $HOME,`, '/etc')).toEqual([
    ['/etc/a.sh', '-v', 'x, y'],
    ['/opt/my checks/b', '$HOME'],
  ]);
});

test('any argument survives quoting', () => {
  fc.assert(
    fc.property(fc.array(fc.string()), (words) => {
      const text = ['/a', ...words].map(scriptWord).join(' ');
      expect(SCRIPTS.parse(text, '.')).toEqual([['/a', ...words]]);
    }),
  );
});

test('services are the built-in one, modules, or none', () => {
  expect(SERVICES.parse('shuffle, audit = a b.mjs', '/etc')).toEqual([
    { name: 'shuffle' },
    { name: 'audit', module: '/etc/a b.mjs' },
  ]);
  expect(SERVICES.parse('none', '.')).toEqual([]);
});

test.each([
  [SCRIPTS, 'a "b', 'unclosed quote'],
  [SCRIPTS, 'a,b,c,d,e', 'above the limit of 4'],
  [SERVICES, 'mapreduce_shuffle', 'is not shuffle, or a name and a module'],
  [SERVICES, 'my-own=a.mjs', 'is not shuffle, or a name and a module'],
  [SERVICES, 'shuffle,shuffle=a.mjs', 'given twice'],
  [PERCENTAGE, '101%', 'from 0 to 100'],
  [PERCENTAGE, 'full', 'from 0 to 100'],
  [pause(0), '30d', 'longer than 7d'],
])('refusal %#', (type, text, message) => {
  expect(() => type.parse(text, '.')).toThrow(message);
});
