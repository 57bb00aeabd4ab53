/** What the driver and the executors take from the container that they run in. */
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { HeddleError } from '../../lib/errors';
import { type DriverPass, type JobPlan, PLAN_FILE } from './job/plan';

export function requireVariable(name: string): string {
  const value = process.env[name];
  if (value) return value;
  throw new HeddleError(
    'CANNOT_START',
    `${name} is not set. This program runs only in a container: start it with "heddle run".`,
  );
}

export function readWorkFile(name: string): Buffer {
  return readFileSync(join(requireVariable('HEDDLE_WORK_DIR'), name));
}

export function readPlan(): JobPlan {
  return JSON.parse(readWorkFile(PLAN_FILE).toString()) as JobPlan;
}

/** Tasks run as the same user, so the file is removed before any of them starts. */
export function takeCredentials(): DriverPass {
  const path = requireVariable('HEDDLE_CREDENTIALS_FILE');
  const credentials = JSON.parse(readFileSync(path, 'utf8')) as DriverPass;
  rmSync(path);
  return credentials;
}

/** People read this through `heddle logs`, so it is plain text. */
export function log(message: string): void {
  process.stderr.write(`${new Date().toISOString()} ${message}\n`);
}
