// npm run sim:bugs: plants each bug in turn, and runs seeds from 1 until one of them catches it.
import { loadSimulator } from './bundle.mjs';
import { PLANTED_BUGS } from './planted-bugs.mjs';

const MOST_SEEDS = 2000;

const sound = await loadSimulator();

/** The seed must break the promise that the bug is aimed at, and pass without the bug. */
async function hunt(bug) {
  const { runSeed } = await loadSimulator([bug]);
  for (let seed = 1; seed <= MOST_SEEDS; seed++) {
    const { violation } = await runSeed(seed);
    if (violation?.promise !== bug.promise) continue;
    if ((await sound.runSeed(seed)).violation)
      throw new Error(`Seed ${seed} fails with no bug planted.`);
    return { seed, violation };
  }
  return undefined;
}

for (const bug of PLANTED_BUGS) {
  const caught = await hunt(bug);
  console.log(`Promise ${bug.promise}: ${bug.name}`);
  if (caught) console.log(`  Seed ${caught.seed}: ${sound.shortenIds(caught.violation.message)}`);
  else {
    console.log(`  NOT CAUGHT in ${MOST_SEEDS} seeds.`);
    process.exitCode = 1;
  }
}
