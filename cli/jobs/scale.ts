/** `heddle scale`. */
import type { HeddleClient } from '../../client';
import { quote } from '../../lib/errors';
import { UsageError } from '../failure';
import { say } from '../output';
import { isGang, isSingle } from './gang-output';

export async function scale(
  client: HeddleClient,
  id: string,
  executors: number,
  group: string | undefined,
): Promise<void> {
  const report = await client.getReport(id);
  if (report.kind === 'COMMAND' || isSingle(report)) {
    throw new UsageError(`${id} is one command in one container, so it has no executors to scale.`);
  }
  if (isGang(report)) {
    throw new UsageError(
      `${id} is a gang, whose size is fixed when it starts. Kill it, and run it with other --replicas.`,
    );
  }
  const { remark = '' } = await client.scale(id, executors, { group });
  const subject = group ? `Group ${quote(group)} of ${id}` : id;
  const count = `${executors} ${executors === 1 ? 'executor' : 'executors'}`;
  say(`${subject} is scaled to ${count}. ${remark}`.trim());
}
