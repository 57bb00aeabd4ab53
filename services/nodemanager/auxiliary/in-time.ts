import { formatDuration } from '../../../lib/units';

const PATIENCE_MS = 10_000;

/** Runs an operator's code, which may throw, reject or never answer. */
export async function inTime<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  const overrun = new Promise<never>((_, reject) => {
    const cause = `it did not answer in ${formatDuration(PATIENCE_MS)}`;
    timer = setTimeout(() => reject(new Error(cause)), PATIENCE_MS);
  });
  try {
    return await Promise.race([work(), overrun]);
  } finally {
    clearTimeout(timer);
  }
}
