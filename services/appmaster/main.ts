/** The built-in ApplicationMaster: `appmaster.js driver PLAN_URL`, `executor`, `dataset-executor`, `gate PROGRAM` or `keep SINCE`. */
import { HeddleError } from '../../lib/errors';
import { log } from './container';

async function run([role, argument]: readonly string[]): Promise<number> {
  if (role === 'executor') {
    const { makeCommandRunner } = await import('./executor/command-runner');
    return (await import('./executor/executor')).runExecutor(makeCommandRunner);
  }
  if (role === 'dataset-executor') {
    const { makeDatasetExecutor } = await import('./dataset/host/executor');
    return (await import('./executor/executor')).runExecutor(makeDatasetExecutor);
  }
  if (role === 'driver' && argument) return (await import('./driver/start')).runDriver(argument);
  if (role === 'gate' && argument) return (await import('./gang/gate')).runGate(argument);
  if (role === 'keep') return (await import('./gang/keeper')).runKeeper(Number(argument));
  log('This program runs only in a container: start it with "heddle run".');
  return 2;
}

run(process.argv.slice(2)).then(
  (exitCode) => process.exit(exitCode),
  (error: unknown) => {
    if (error instanceof HeddleError) log(error.message);
    else console.error(error);
    process.exit(1);
  },
);
