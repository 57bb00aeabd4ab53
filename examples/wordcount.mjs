// Counts the words in text files, and prints `count<TAB>word` for each, most frequent first.
// `--top N` prints only the first N.
//
//   npx heddle submit --local examples/wordcount.mjs -- README.md 'docs/*.md'
import { parseArgs } from 'node:util';
import { define, textFile } from 'heddle/dataset';

export const counts = define((paths) =>
  textFile(paths)
    .flatMap((line) => line.match(/\S+/g) ?? [])
    .map((word) => [word, 1])
    .reduceByKey((a, b) => a + b)
    .sortBy(([word, count]) => [-count, word])
    .map(([word, count]) => `${count}\t${word}`),
);

export default async function main(args) {
  const options = { top: { type: 'string' } };
  const { values, positionals: paths } = parseArgs({ args, options, allowPositionals: true });
  if (paths.length === 0) throw new Error('Usage: wordcount.mjs -- [--top N] FILE...');

  const lines = values.top ? await counts(paths).take(Number(values.top)) : counts(paths);

  // There may be millions of lines, so they are streamed, and printed by the thousand.
  const batch = [];
  for await (const line of lines) {
    if (batch.push(line) === 1000) console.log(batch.splice(0).join('\n'));
  }
  if (batch.length > 0) console.log(batch.join('\n'));
}
