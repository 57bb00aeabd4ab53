// Sorts the lines of text files into a new folder, whose parts are in order when read by name.
// Every node must see the files and the folder.
//
//   npx heddle submit --local examples/sort.mjs -- /tmp/sorted 'docs/*.md'
//   cat /tmp/sorted/part-*
import { define, textFile } from 'heddle/dataset';

export const sorted = define((paths) => textFile(paths).sortBy((line) => line));

export default async function main([folder, ...paths]) {
  if (paths.length === 0) throw new Error('Usage: sort.mjs -- FOLDER FILE...');
  await sorted(paths).saveAsTextFile(folder);
}
