import { countTasks, type IndexRange } from '../../job/command-job';
import { Selection } from '../../job/selection';
import type { StoredFile } from '../../job/stored-file';
import type { Task } from '../../tasks';

/** A stage's tasks, each made only when it is needed. */
export interface TaskSource {
  readonly count: number;
  readonly inputKind?: 'file';
  /** Called for each launch, and again for its result. */
  taskAt(position: number): Task;
  /** Node ids or hosts. Called once for each task, when its set starts. */
  preferredNodes?(position: number): readonly string[];
}

export function rangeSource(range: IndexRange): TaskSource {
  return {
    count: countTasks(range),
    taskAt(position) {
      const index = range.first + position * (range.step ?? 1);
      return { position, index, input: String(index) };
    },
  };
}

const NEWLINE = 0x0a;

/** `text` is `count` lines of UTF-8, each ended by a newline. */
export function lineSource(text: Buffer, count: number): TaskSource {
  const starts = new Uint32Array(count + 1);
  for (let line = 0, start = 0; line < count; line++) {
    start = text.indexOf(NEWLINE, start) + 1;
    starts[line + 1] = start;
  }
  return {
    count,
    taskAt: (position) => ({
      position,
      index: position + 1,
      input: text.toString('utf8', starts[position], (starts[position + 1] ?? 0) - 1),
    }),
  };
}

/** `text` is as for `lineSource`, with a `StoredFile` as JSON on each line. */
export function fileSource(text: Buffer, count: number): TaskSource {
  const lines = lineSource(text, count);
  return {
    count,
    inputKind: 'file',
    taskAt(position) {
      const task = lines.taskAt(position);
      const file = JSON.parse(task.input) as StoredFile;
      return { ...task, input: file.name, file };
    },
  };
}

/** The tasks of `source` that a `Selection` with these bytes has, with the same indexes and inputs. */
export function selectedSource(source: TaskSource, bytes: Uint8Array): TaskSource {
  const selection = new Selection(bytes);
  return {
    ...source,
    count: selection.count,
    taskAt: (position) => ({ ...source.taskAt(selection.positionAt(position)), position }),
  };
}
