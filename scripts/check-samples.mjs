// Gives real operators' files to `heddle config check` and `config convert`, and compares the
// results with the index beside them. The files are other people's, so they are not kept here.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const project = resolve(import.meta.dirname, '..');
const samples = resolve(process.argv[2] ?? join(project, '../shared/config-samples'));
if (!existsSync(join(samples, 'index.json'))) {
  console.error(`There is no index.json in ${samples}. Name the samples' folder as an argument.`);
  process.exit(1);
}
const index = JSON.parse(readFileSync(join(samples, 'index.json'), 'utf8'));
const scratch = mkdtempSync(join(tmpdir(), 'heddle-samples-'));

function config(...args) {
  const command = [join(project, 'dist/heddle.js'), 'config', ...args];
  return spawnSync(process.execPath, command, { encoding: 'utf8', timeout: 60_000 });
}

function outputOf(...args) {
  const { status, stdout, stderr } = config(...args);
  assert.equal(status, 0, stderr);
  return stdout;
}

function check(path, { memoryMb, vcores } = { memoryMb: 1024, vcores: 1 }) {
  return JSON.parse(outputOf('check', path, '--json', '--cluster-size', `${memoryMb},${vcores}`));
}

/** Converts the file, and checks the result as a file of its own. */
function checkConverted(path, cluster) {
  const converted = join(scratch, 'converted.yaml');
  writeFileSync(converted, outputOf('convert', path));
  return check(converted, cluster);
}

function expectRefusal(path, { why }) {
  const { status, stderr } = config('check', path, '--json');
  assert.equal(status, 1, `It should be refused: ${why}`);
  const line = /\bline (\d+)/.exec(why)?.[1] ?? String.raw`\d+`;
  assert.match(stderr.replace(path, 'FILE'), new RegExp(`FILE, line ${line}: `));
  // The index puts a cause in its own words, but names the same key or quotes the same text.
  const telltales = why.match(/\w+(-\w+){2,}|(?<=")[^"\s]+(?=")/g) ?? [];
  assert.ok(
    telltales.some((text) => stderr.includes(text)),
    `The cause is ${why}, not: ${stderr}`,
  );
}

function expectFigures(result, path, { guaranteedMb, maxMb, weight }) {
  const queue = result.queues.find((each) => each.path === path);
  assert.ok(queue, `${path} is missing`);
  // The index allows 1 MB for rounding.
  const near = (what, found, wanted) =>
    assert.ok(Math.abs(found - wanted) <= 1, `${path}: ${what} is ${found}, not ${wanted}`);
  near('the guarantee', queue.guaranteed.memoryMb, guaranteedMb);
  near('the maximum', queue.maximum.memoryMb, maxMb);
  assert.equal(result.weights?.[path], weight, `${path} has another weight`);
}

function expectQueues(path, { cluster, leaves, leavesIfTolerated, reservableQueues }) {
  const result = check(path, cluster);
  const wanted = leavesIfTolerated ?? leaves;
  const found = result.queues.filter(({ leaf }) => leaf).map((queue) => queue.path);
  assert.deepEqual(found.toSorted(), Object.keys(wanted).toSorted());
  for (const entry of Object.entries({ ...wanted, ...reservableQueues })) {
    expectFigures(result, ...entry);
  }
  assert.equal(
    result.warnings.some((warning) => /current YARN refuses/i.test(warning)),
    leavesIfTolerated !== undefined,
    'A warning must say so if, and only if, current YARN refuses the file',
  );
  const converted = checkConverted(path, cluster);
  for (const field of ['scheduler', 'queues', 'weights']) {
    assert.deepEqual(converted[field], result[field], `As YAML it has other ${field}`);
  }
}

function expectSite(path, { propertyCount, rawValues }) {
  const { properties, settings } = check(path);
  assert.equal(Object.keys(properties).length, propertyCount);
  for (const [name, text] of Object.entries(rawValues)) assert.equal(properties[name], text, name);
  const converted = checkConverted(path).settings;
  for (const [section, values] of Object.entries(converted)) {
    assert.deepEqual({ ...settings[section], ...values }, settings[section]);
  }
}

function expectResult(path, expect) {
  if (expect.valid === false && !expect.leavesIfTolerated) expectRefusal(path, expect);
  else if (expect.leaves) expectQueues(path, expect);
  else if (expect.rawValues) expectSite(path, expect);
  else if (expect.racks) assert.deepEqual(check(path).racks, expect.racks);
  else {
    const pairs = check(path).hosts.map(({ name, timeoutSeconds }) => [
      name,
      timeoutSeconds ?? null,
    ]);
    assert.deepEqual(Object.fromEntries(pairs), expect.timeoutSecondsByHost);
  }
}

const unlisted = readdirSync(samples).filter(
  (name) => !['README.md', 'index.json', ...index.map(({ file }) => file)].includes(name),
);
for (const name of unlisted) console.log(`FAIL ${name} is not in the index`);
let passed = 0;
for (const { file, expect } of index) {
  try {
    expectResult(join(samples, file), expect);
    console.log(`ok   ${file}`);
    passed++;
  } catch (error) {
    console.log(`FAIL ${file}: ${error.message}`);
  }
}
rmSync(scratch, { recursive: true });
console.log(`${passed} of ${index.length} samples give their expected results.`);
if (passed === 0 || passed < index.length || unlisted.length > 0) process.exitCode = 1;
