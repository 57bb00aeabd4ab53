/** `saveAsTextFile` in a task. */
import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { types } from 'node:util';
import { errorCode, HeddleError, messageOf, quote } from '../../../../lib/errors';
import { describeSystemError } from '../../../../lib/text-file';
import type { Places } from '../seam';
import type { Push } from '../task/flow';
import { BATCH_BYTES, type Task, writeAll } from '../task/task';
import { show } from '../values/encoder';
import { misuse } from '../values/misuse';

/** JSON would quietly write these as `{}` or `null`, or leave them out. */
function refuseLosses(_name: string, value: unknown): unknown {
  const isLost =
    typeof value === 'object'
      ? types.isMap(value) || types.isSet(value)
      : typeof value === 'number'
        ? !Number.isFinite(value)
        : typeof value === 'function' || typeof value === 'symbol';
  if (isLost) throw new Error(`JSON has no ${show(value)}`);
  return value;
}

export function lineOf(record: unknown, method: string): string {
  if (typeof record === 'string') return record;
  if (typeof record === 'number' || typeof record === 'bigint') return String(record);
  try {
    if (record === undefined) throw new Error('JSON has no undefined');
    return JSON.stringify(record, refuseLosses);
  } catch (error) {
    throw misuse(
      `${method} cannot write ${show(record)} as a line: ${messageOf(error)}. Map it to a string first.`,
    );
  }
}

export function unseenOutput(target: string, { nodeId }: Places): HeddleError {
  return new HeddleError(
    'BAD_FILE',
    `${nodeId} does not see the folder in which ${quote(target)} is to be made. Save to storage ` +
      'that all nodes see, or collect the records and print them.',
  );
}

/** Returns the name of a durable file in `folder`, which no other launch writes to. */
export async function writePart(
  produce: (push: Push) => Promise<void>,
  { folder, target }: { readonly folder: string; readonly target: string },
  { context, partition }: Task,
): Promise<string> {
  const { places, launchId } = context;
  const fail = (error: unknown): never => {
    if (errorCode(error) === 'ENOENT') throw unseenOutput(target, places);
    const cause = describeSystemError(error);
    throw new HeddleError(
      'BAD_FILE',
      `Cannot write ${quote(target)} on ${places.nodeId}: ${cause}.`,
    );
  };
  const name = `${partition}-${launchId}`;
  const file = await open(join(folder, name), 'wx').catch(fail);
  let text = '';
  const flush = (): void => {
    try {
      writeAll(file.fd, Buffer.from(text));
    } catch (error) {
      fail(error);
    }
    text = '';
  };
  try {
    await produce((record) => {
      text += `${lineOf(record, 'saveAsTextFile')}\n`;
      if (text.length >= BATCH_BYTES) flush();
    });
    flush();
    await file.datasync().catch(fail);
    return name;
  } catch (error) {
    await rm(join(folder, name), { force: true }).catch(() => undefined);
    throw error;
  } finally {
    await file.close();
  }
}
