/** A word count over the repository's own text, whose two stages can be held and watched. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from './scratch';

export const MAPS = 9;
export const REDUCES = 12;

/**
 * Each task notes itself in GATES/STAGE-NODE, and waits for GATES/STAGE. A reducer does so before
 * it has fetched anything.
 */
const PROGRAM = String.raw`
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { define, textFile } from 'heddle/dataset';

const held = (stage) => async function* (records, partition) {
  const { GATES, NM_HOST, NM_PORT } = process.env;
  appendFileSync(GATES + '/' + stage + '-' + NM_HOST + ':' + NM_PORT, partition + '\n');
  while (!existsSync(GATES + '/' + stage)) await sleep(10);
  yield* records;
};

export const counts = define((path) =>
  textFile(path, { partitions: ${MAPS} })
    .mapPartitions(held('map'))
    .flatMap((line) => line.split(/[ \t\v\f\r]+/).filter(Boolean))
    .map((word) => [word, 1])
    .reduceByKey((a, b) => a + b, { partitions: ${REDUCES} })
    .mapPartitions(held('reduce')),
);

export default async ([path]) => {
  console.error('Counting');
  for (const [word, count] of await counts(path).collect()) console.log(count + ' ' + word);
};
`;

const PIPELINE = String.raw`tr -s '[:space:]' '\n' < text | grep . | sort | uniq -c`;

const sortedLines = (text: string) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => line.replace(/^ +/, ''))
    .sort();

/** A folder with `count.mjs` and `text`, and no Heddle in or above it. */
export function wordCount() {
  const folder = scratchFolder();
  const sources = ['docs', 'lib'].flatMap((name) => {
    const top = join(__dirname, '../..', name);
    const names = readdirSync(top).filter((file) => /\.(md|ts)$/.test(file));
    return names.map((file) => readFileSync(join(top, file)));
  });
  writeFileSync(join(folder, 'text'), Buffer.concat(sources));
  writeFileSync(join(folder, 'count.mjs'), PROGRAM);
  const env = { PATH: process.env.PATH, LC_ALL: 'C' };
  const expected = sortedLines(
    execFileSync('sh', ['-c', PIPELINE], { cwd: folder, env, encoding: 'utf8' }),
  );
  expect(expected.length).toBeGreaterThan(5000);
  return {
    folder,
    expectCounts: (stdout: string) => expect(sortedLines(stdout)).toEqual(expected),
  };
}
