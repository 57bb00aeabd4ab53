import { stripVTControlCharacters } from 'node:util';
import { oneLine, printable } from './output';
import { formatTable } from './table';

const table = (headings: string[], rows: string[][]) =>
  stripVTControlCharacters(formatTable(headings, rows)).split('\n');

test('columns line up, also after wide and combining characters', () => {
  const rows = [
    ['日本語', '1'],
    ['e\u0301', '2'],
    ['plain', '3'],
  ];
  expect(table(['NAME', 'N'], rows)).toEqual([
    'NAME    N',
    '日本語  1',
    'e\u0301       2',
    'plain   3',
  ]);
});

test('a column with nothing in it is left out, and a table with no rows is empty', () => {
  expect(table(['A', 'B', 'C'], [['1', '', '3']])).toEqual(['A  C', '1  3']);
  expect(table(['A', 'B'], [])).toEqual(['']);
});

test('a cell can neither drive the terminal nor forge a row', () => {
  expect(table(['NAME'], [['\x1b[2Ja\nb\rc\x9b\u202e']])).toEqual([
    'NAME',
    '\\u001b[2Ja b\\u000dc\\u009b\\u202e',
  ]);
});

test('messages keep their lines and their Unicode', () => {
  expect(printable('é 😀\r\n\tx\x07')).toBe('é 😀\n\tx\\u0007');
  expect(oneLine('a\n\tb')).toBe('a b');
});

test('making JSON printable does not change its value', () => {
  const value = { name: '\x1b\x7f\x9b\u2028\u202e\r\n\\' };
  expect(JSON.parse(printable(JSON.stringify(value, null, 2)))).toEqual(value);
});
