import { InvalidArgumentError } from 'commander';
import { HeddleError } from '../lib/errors';
import { exitStatusOf, UsageError } from './failure';
import { durationValue, sizeValue, wholeValue } from './options';
import { OutputClosed } from './output';

test.each([
  ['512', 512],
  ['512m', 512],
  ['512 MB', 512],
  ['2g', 2048],
  ['2GiB', 2048],
  ['1.5G', 1536],
])('the size %s is %d MB', (text, megabytes) => {
  expect(sizeValue(text)).toBe(megabytes);
});

test.each([
  ['500ms', 500],
  ['30s', 30_000],
  ['5m', 300_000],
  ['2h', 7_200_000],
])('the duration %s is %d ms', (text, milliseconds) => {
  expect(durationValue(text)).toBe(milliseconds);
});

test.each([
  ['a size', sizeValue, ['', '0', '-1g', 'lots', '1,5g']],
  ['a duration', durationValue, ['', '30', '-5s', 'soon', '99999d']],
  ['a count', wholeValue(1, 10), ['', '0', '11', '1.5', '1e1', '0x2']],
])('what is not %s is wrong usage', (_, parse, texts) => {
  for (const text of texts) expect(() => parse(text)).toThrow(InvalidArgumentError);
});

test.each([
  [new OutputClosed(), 0],
  [new HeddleError('BAD_FILE', ''), 1],
  [new TypeError('a bug'), 1],
  [new UsageError(''), 2],
  [new HeddleError('NO_CLUSTER', ''), 125],
  [new HeddleError('UNKNOWN_QUEUE', ''), 125],
  [new HeddleError('UNAVAILABLE', ''), 125],
])('%p ends with status %d', (error, status) => {
  expect(exitStatusOf(error)).toBe(status);
});
