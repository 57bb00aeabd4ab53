/** A word count over the repository's own text, whose two stages can be held and watched. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { HeddleClient } from '../../client';
import type { TestCluster } from './cluster';
import { scratchFolder } from './scratch';
import { waitFor } from './wait';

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

/** On two nodes of one vcore. Returns once the maps have run on both, and a reducer waits on each. */
export async function startHeldCount(cluster: TestCluster, client: HeddleClient) {
  const { folder, expectCounts } = wordCount();
  const gates = scratchFolder();
  const nodeIds = (await cluster.nodes()).map(({ id }) => id);
  const tasksOn = (stage: string, nodeId: string) =>
    readFileSync(join(gates, `${stage}-${nodeId}`), 'utf8')
      .trim()
      .split('\n');
  const reached = (stage: string) => waitFor(() => nodeIds.map((id) => tasksOn(stage, id)));
  const run = cluster.spawn(['submit', 'count.mjs', '--env', `GATES=${gates}`, '--', 'text'], {
    cwd: folder,
  });
  await reached('map');
  writeFileSync(join(gates, 'map'), '');
  await reached('reduce');
  const { id, attempts } = await client.getReport(
    (await client.listApplications().next()).value!.id,
  );
  const master = attempts[0]!;
  const other = nodeIds.find((nodeId) => nodeId !== master.nodeId)!;
  /** Returns the partitions that were mapped more than once. */
  const finish = async () => {
    writeFileSync(join(gates, 'reduce'), '');
    const result = await run.result;
    expect(result).toMatchObject({ status: 0 });
    expectCounts(result.stdout);
    const mapped = nodeIds.flatMap((nodeId) => tasksOn('map', nodeId));
    expect(new Set(mapped).size).toBe(MAPS);
    return mapped.filter((partition, at) => mapped.indexOf(partition) < at).sort();
  };
  const reducers = () => nodeIds.map((nodeId) => tasksOn('reduce', nodeId).length);
  return { reducers, run, id, master, other, mappedOnOther: tasksOn('map', other).sort(), finish };
}
