// Preloaded into a process: on SIGUSR2 it collects its garbage, and writes down what is left.
const { renameSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

process.on('SIGUSR2', () => {
  globalThis.gc();
  globalThis.gc();
  const path = join(process.env.BENCH_PROBE_DIR, String(process.pid));
  writeFileSync(`${path}.new`, JSON.stringify(process.memoryUsage()));
  renameSync(`${path}.new`, path);
});
