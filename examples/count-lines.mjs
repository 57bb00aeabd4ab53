// Boots a three-node cluster, counts the lines of every file under the given folders on it, one
// task a file, and removes the cluster again.
//
//   node examples/count-lines.mjs FOLDER...
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';

const packageFolder = dirname(createRequire(import.meta.url).resolve('heddle/package.json'));

/** Starts a `heddle` command, and gives its output line by line. */
function heddle(args, stderr) {
  const child = spawn(process.execPath, [join(packageFolder, 'dist/heddle.js'), ...args], {
    stdio: ['ignore', 'pipe', stderr],
  });
  return { child, lines: createInterface(child.stdout), closed: once(child, 'close') };
}

function filesUnder(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => resolve(entry.parentPath, entry.name));
}

async function whenReady(cluster) {
  let messages = '';
  cluster.child.stderr.on('data', (text) => (messages += text));
  for await (const line of cluster.lines) if (line.startsWith('Cluster ready')) return line;
  await cluster.closed;
  throw new Error(messages.trim() || 'The cluster did not start.');
}

/** Each task prints the node that it ran on, and its file's number of lines. */
async function countLines(dir, files, cluster) {
  const list = join(dir, 'files.txt');
  writeFileSync(list, files.join('\n'));
  const task = ['sh', '-c', 'lines=$(wc -l <"$1") && echo $NM_HOST:$NM_PORT $lines', 'sh', '{}'];
  const flags = ['--cluster', join(dir, 'client.json'), '--name', 'count-lines'];
  const job = heddle(['run', ...flags, '--each-line', list, '--', ...task], 'inherit');
  // If the cluster has been stopped, nothing is left for the job to wait for.
  void cluster.closed.then(() => job.child.kill('SIGKILL'));
  const byNode = new Map();
  for await (const line of job.lines) {
    const [node, lines] = line.split(' ');
    const sum = byNode.get(node) ?? { files: 0, lines: 0 };
    byNode.set(node, { files: sum.files + 1, lines: sum.lines + Number(lines) });
  }
  const [status] = await job.closed;
  if (status !== 0) throw new Error('The job did not succeed.');
  return byNode;
}

function report(byNode) {
  const row = (name, files, lines) =>
    console.log(name.padEnd(18) + String(files).padStart(7) + String(lines).padStart(9));
  const total = (field) => [...byNode.values()].reduce((sum, each) => sum + each[field], 0);
  console.log();
  row('NODE', 'FILES', 'LINES');
  for (const [node, { files, lines }] of [...byNode].sort()) row(node, files, lines);
  row('total', total('files'), total('lines'));
}

async function main(folders) {
  const files = folders.flatMap(filesUnder);
  if (files.length === 0) throw new Error('Name at least one folder with files in it.');
  const dir = mkdtempSync(join(tmpdir(), 'heddle-'));
  const size = ['--nodes', '3', '--racks', '2', '--node-vcores', '1'];
  const cluster = heddle(['local', '--dir', dir, '--ports', 'auto', ...size], 'pipe');
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(signal, () => cluster.child.kill());
  try {
    console.log(await whenReady(cluster));
    console.log(`Counting the lines of ${files.length} files in ${folders.join(', ')}.`);
    report(await countLines(dir, files, cluster));
  } finally {
    cluster.child.kill();
    await cluster.closed;
    rmSync(dir, { recursive: true, force: true });
  }
}

await main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
