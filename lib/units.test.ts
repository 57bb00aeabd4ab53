import { formatDuration, formatSize, parseDurationMs, parseSizeMb } from './units';

test.each([
  ['512', 512],
  ['512m', 512],
  [' 512 MB ', 512],
  ['2g', 2048],
  ['2GiB', 2048],
  ['2Gi', 2048],
  ['1.5G', 1536],
  ['1k', 1],
  ['1t', 1_048_576],
])('the size %j is %d MB', (text, megabytes) => expect(parseSizeMb(text)).toBe(megabytes));

test.each(['', '-1', '1,5g', '2 gigs', '1e3', 'g'])('%j is no size', (text) => {
  expect(() => parseSizeMb(text)).toThrow('is not a size');
});

test.each([
  ['500ms', 500],
  ['30s', 30_000],
  ['5 m', 300_000],
  ['1.5H', 5_400_000],
  ['1h 30m', 5_400_000],
  ['0', 0],
])('the duration %j is %d ms', (text, milliseconds) =>
  expect(parseDurationMs(text)).toBe(milliseconds),
);

test.each(['', '30', '-1s', '5 minutes', '1h30'])('%j is no duration', (text) => {
  expect(() => parseDurationMs(text)).toThrow('is not a duration');
});

test('amounts print in their largest units', () => {
  expect([512, 1536, 3_145_728].map(formatSize)).toEqual(['512 MB', '1.5 GB', '3 TB']);
  expect([20, 1500, 60_000, 90_500, 3_601_000].map(formatDuration)).toEqual([
    '20ms',
    '1.5s',
    '1m',
    '1m30s',
    '1h',
  ]);
});
