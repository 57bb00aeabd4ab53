// Groups points around K centres, and prints each centre with its number of points. A line of the
// file is one point's coordinates. Every round is a job on the same warm executors.
//
//   npx heddle submit --local examples/kmeans.mjs -- 4 examples/data/points.txt
import { define, textFile } from 'heddle/dataset';

const MOST_ROUNDS = 50;

const distance = (a, b) => Math.hypot(...a.map((x, axis) => x - b[axis]));

function nearest(centres, point) {
  const distances = centres.map((centre) => distance(centre, point));
  return distances.indexOf(Math.min(...distances));
}

export const points = define((path) =>
  textFile(path)
    .filter((line) => line.trim() !== '')
    .map((line) => line.trim().split(/\s+/).map(Number)),
);

// What changes from round to round reaches the executors as an argument.
export const groups = define((path, centres) =>
  points(path)
    .map((point) => [nearest(centres, point), { sum: point, size: 1 }])
    .reduceByKey((a, b) => ({
      sum: a.sum.map((x, axis) => x + b.sum[axis]),
      size: a.size + b.size,
    })),
);

export default async function main([k, path]) {
  if (path === undefined) throw new Error('Usage: kmeans.mjs -- K FILE');
  let centres = await points(path).take(Number(k));
  let found;
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    found = new Map(await groups(path, centres).collect());
    const before = centres;
    centres = before.map((centre, index) => {
      const group = found.get(index);
      return group ? group.sum.map((x) => x / group.size) : centre;
    });
    const moved = Math.max(...centres.map((centre, index) => distance(centre, before[index])));
    console.error(`Round ${round} moved a centre by ${moved.toFixed(3)}.`);
    if (moved < 1e-9) break;
  }
  for (const [index, centre] of centres.entries()) {
    console.log(`${centre.map((x) => x.toFixed(3)).join(' ')}\t${found.get(index)?.size ?? 0}`);
  }
}
