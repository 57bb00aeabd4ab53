// A dataset program that prints the milliseconds that TASKS tasks with no work take, once warm.
import { define, parallelize } from 'heddle/dataset';

export const nothing = define((partitions) => parallelize([], { partitions }));

export default async function main([tasks]) {
  await nothing(Math.ceil(tasks / 10)).count();
  const startMs = performance.now();
  await nothing(Number(tasks)).count();
  console.log(performance.now() - startMs);
}
