/** What a checked job file means, for `submit --check` and `config check`. */
import { formatResource } from '../../lib/resources';
import { countTasks } from '../../services/appmaster/job';
import { formatTable } from '../table';
import type { JobFilePlan, UnsentGroup } from './plan';

/** Null while it depends on a needed group's files. */
function countOf({ tasks }: UnsentGroup): number | null {
  if (tasks.kind === 'kept') return null;
  return tasks.kind === 'files' ? tasks.files.length : countTasks(tasks);
}

function describeTasks(group: UnsentGroup): string {
  const { tasks } = group;
  if (tasks.kind === 'kept') return `each ${tasks.each} of ${tasks.path}`;
  return tasks.kind === 'replicas' ? `a gang of ${tasks.count}` : String(countOf(group));
}

export function outlineOf({ groups, master }: JobFilePlan): string {
  if (master)
    return `It starts its own ApplicationMaster, with ${formatResource(master.resource)}.`;
  return formatTable(
    ['GROUP', 'TASKS', 'EACH', 'NEEDS'],
    groups.map((group) => [
      group.name,
      describeTasks(group),
      formatResource(group.resource),
      group.needs.join(', '),
    ]),
  );
}

export function outlineJson({ groups, master }: JobFilePlan): object {
  return {
    groups: groups.map((group) => {
      const { name, needs, resource, command } = group;
      return { name, needs, tasks: countOf(group), resource, command };
    }),
    master: master ? { resource: master.resource, command: master.command } : null,
  };
}
