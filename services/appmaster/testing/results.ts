import { NO_OUTPUT, type TaskResult } from '../job/journal-format';

export function taskResult(fields: Partial<TaskResult> = {}): TaskResult {
  return {
    kind: 'task',
    stage: 0,
    position: 0,
    index: 1,
    input: '1',
    exitStatus: 0,
    diagnostics: '',
    tries: 1,
    durationMs: 5,
    containerId: 'container-1',
    nodeId: 'node-1:8041',
    stdout: NO_OUTPUT,
    stderr: NO_OUTPUT,
    ...fields,
  };
}
