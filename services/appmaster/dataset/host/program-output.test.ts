import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LIMITS } from '../../../../lib/limits';
import { decodeEntry, encodeEntry, type JournalEntry } from '../../job/journal-format';
import { ProgramStream } from './program-output';

const folder = mkdtempSync(join(tmpdir(), 'heddle-output-'));
let journal: JournalEntry[];
beforeEach(() => {
  journal = [];
  jest.useFakeTimers();
});
afterAll(() => rmSync(folder, { recursive: true }));

/** Prints the pieces far apart in time, and returns what a follower sees of them. */
function attempt(pieces: string[], ending: 'ends' | 'dies' = 'ends') {
  const before = journal.length;
  const stream = new ProgramStream('stdout', folder, (entry) =>
    journal.push(decodeEntry(encodeEntry(entry))!),
  );
  for (const entry of journal) if (entry.kind === 'output') stream.restore(entry);
  for (const piece of pieces) {
    stream.add(Buffer.from(piece));
    jest.runOnlyPendingTimers();
  }
  if (ending === 'ends') stream.end();
  else jest.clearAllTimers();
  return journal.slice(before).map((entry) => {
    if (entry.kind === 'notice') return `[${entry.message}]`;
    return entry.kind === 'output' && entry.data.kind === 'inline' ? String(entry.data.bytes) : '?';
  });
}

test('entries hold whole lines, unless a line stays open', () => {
  expect(attempt(['a\nb', 'c\nd', '', 'e\nf'])).toEqual(['a\n', 'bc\n', 'd', 'e\n', 'f']);
});

test('a large piece does not wait', () => {
  new ProgramStream('stdout', folder, (entry) => journal.push(entry)).add(
    Buffer.alloc(LIMITS.chunkBytes),
  );
  expect(journal).toHaveLength(1);
});

test('what earlier attempts printed is left out, however it is cut', () => {
  expect(attempt(['a\n', 'b\nc'], 'dies')).toEqual(['a\n', 'b\n']);
  expect(attempt(['a'], 'dies')).toEqual([]);
  expect(attempt(['a\nb\nc\n', 'd'], 'dies')).toEqual(['c\n', 'd']);
  expect(attempt(['a\n', 'b\nc\nde\n', 'f\n'])).toEqual(['e\n', 'f\n']);
});

test('output that differs is printed from that line on, after a warning', () => {
  attempt(['same\ntook 1 s\nrest\n'], 'dies');
  expect(attempt(['same\ntook 2 s\n', 'rest\n'], 'dies')).toEqual([
    expect.stringMatching(/^\[Warning: .* stdout differs .* last 14 bytes/),
    'took 2 s\n',
    'rest\n',
  ]);
  expect(attempt(['same\ntook 2 s\nrest\nmore\n'])).toEqual(['more\n']);
});

test('so is there a warning if an attempt prints less', () => {
  attempt(['a\nb\n'], 'dies');
  expect(attempt(['a\n'])).toEqual([
    '[Warning: The last 2 bytes of stdout are from an earlier attempt alone.]',
  ]);
});
