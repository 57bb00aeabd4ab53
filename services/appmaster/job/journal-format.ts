/**
 * What a job writes to its application's journal. This is a stored format, laid out in
 * ../README.md: one line of JSON, then the bytes of the outputs that it says are inline.
 */
import { HeddleError, quote } from '../../../lib/errors';
import { ExitStatus } from '../../../lib/exit-status';
import type { IndexRange } from './command-job';

/** Rises only for a change that older readers would misread. New kinds and fields do not raise it. */
const FORMAT_VERSION = 1;

/** One of a task's streams: its bytes if they are few, else the file that holds them. */
export type TaskOutput =
  | { readonly kind: 'inline'; readonly bytes: Uint8Array }
  | { readonly kind: 'file'; readonly url: string; readonly size: number };

export const NO_OUTPUT: TaskOutput = { kind: 'inline', bytes: new Uint8Array() };

/** What became of the files that a task or a member wrote. */
export interface Keepings {
  /** The list of those that are stored, if any are. `keptByStage` reads it. */
  readonly kept?: TaskOutput | undefined;
  /** A new file that was not kept. An executor names only the first that it meets. */
  readonly leftFile?: string | undefined;
}

/**
 * Announces a set of tasks, before any of their results. A second one with the same number says
 * that the stage is being run again, and replaces the first along with its progress and its end.
 */
export interface StageEntry {
  readonly kind: 'stage';
  readonly stage: number;
  readonly taskCount: number;
  /** Present when each task's input is the name of a file that it was sent. */
  readonly inputKind?: 'file' | undefined;
  /** For people: the name of a job file's group, or what a dataset's stage does. */
  readonly name?: string | undefined;
  /** Present for a job file's group. */
  readonly group?: GroupFacts | undefined;
}

export interface GroupFacts {
  /** A gang and a single command have `gang-` entries, and the others `task` entries. */
  readonly runs: 'tasks' | 'gang' | 'command';
  /** Differs between groups whose tasks differ. */
  readonly tasksKey: string;
  /** Whether every kept file goes under its task's folder. */
  readonly byTask: boolean;
  readonly carried?: Carried | undefined;
}

/** What an earlier application did of a group, under `--rerun-failed`. It has no other entries. */
export interface Carried {
  readonly taskCount: number;
  /** How many of its tasks succeeded there. */
  readonly succeeded: number;
  /** Whether that is all of them. */
  readonly isWhole: boolean;
  /** Of an upload that holds `CarriedWork`. */
  readonly url: string;
}

/** No more of a stage's tasks will run. The end of the application ends every stage. */
export interface StageEnd {
  readonly kind: 'stage-end';
  readonly stage: number;
  /** A skipped stage never started. A cancelled one was stopped, or is no longer needed. */
  readonly outcome: 'succeeded' | 'failed' | 'skipped' | 'cancelled';
  readonly diagnostics?: string | undefined;
}

/** Counts of tasks, including those that an earlier attempt committed. */
export interface StageProgress {
  readonly stage: number;
  readonly succeeded: number;
  readonly failed: number;
  readonly running: number;
}

/** How the job stands. Each replaces the last; `ProgressWriter` keeps them few. */
export interface ProgressEntry {
  readonly kind: 'progress';
  /** By the driver's clock, since the epoch. */
  readonly atMs: number;
  readonly executors: number;
  /** Those that are under way. One that is left out stands as it did. */
  readonly stages: readonly StageProgress[];
}

/** An upload with a line for each task: its input, or its `StoredFile` as JSON. */
export interface StoredList {
  readonly kind: 'lines' | 'files';
  readonly count: number;
  readonly url: string;
}

/** Where a command job's tasks came from, so that they can be run again. It precedes its results. */
export interface OriginEntry {
  readonly kind: 'origin';
  readonly tasks: IndexRange | StoredList;
  /** Present if it runs only some of them: the upload of a `Selection`. */
  readonly selectionUrl?: string | undefined;
  /** The upload of its plan, for the `settings` in it. */
  readonly planUrl: string;
}

/** `heddle scale` has fixed a number of executors. Later attempts keep to the last. */
export interface ScaleEntry {
  readonly kind: 'scale';
  /** Empty, except in a job file. */
  readonly group: string;
  readonly executors: number;
}

/** The last try of one task. A journal holds at most one for each task. */
export interface TaskResult extends Keepings {
  readonly kind: 'task';
  readonly stage: number;
  /** Its place in the stage, from 0. */
  readonly position: number;
  /** HEDDLE_TASK_INDEX and HEDDLE_TASK_INPUT. */
  readonly index: number;
  readonly input: string;
  /** 0 for success; else the exit code, 128 + n for signal n, or a negative `ExitStatus`. */
  readonly exitStatus: number;
  /** Why it failed, where the exit status does not say. */
  readonly diagnostics: string;
  /** How many times it ran to an end, under the application attempt that committed it. */
  readonly tries: number;
  readonly durationMs: number;
  readonly containerId: string;
  readonly nodeId: string;
  readonly stdout: TaskOutput;
  readonly stderr: TaskOutput;
}

/** A gang's programs are about to start. Their output is in their containers' logs. */
export interface GangStart {
  readonly kind: 'gang-start';
  /** Present in a job of groups. */
  readonly stage?: number | undefined;
  /** In the order of their ranks. */
  readonly members: readonly { readonly containerId: string; readonly nodeId: string }[];
}

/** A member's program has ended. A later `gang-start` makes this void. */
export interface GangFiles extends Keepings {
  readonly kind: 'gang-files';
  /** Present in a job of groups. */
  readonly stage?: number | undefined;
  readonly rank: number;
}

/** A gang has ended, perhaps before it could start. */
export interface GangEnd {
  readonly kind: 'gang-end';
  /** Present in a job of groups. */
  readonly stage?: number | undefined;
  /** A gang is lost through no fault of its own, which uses no retry. */
  readonly outcome: 'succeeded' | 'failed' | 'lost';
  /** Whether no other gang follows. */
  readonly isFinal: boolean;
  /** The member that brought it down, if one did, and how that ended. */
  readonly rank?: number;
  readonly exitStatus?: number;
  readonly diagnostics: string;
}

/** It is durable before those executors are launched, and the next attempt counts on from it. */
export interface ExecutorIds {
  readonly kind: 'executor-ids';
  readonly last: number;
}

/** Some of what a dataset program has printed. */
export interface ProgramOutputEntry {
  readonly kind: 'output';
  readonly stream: 'stdout' | 'stderr';
  /** In that stream. It steps back only where a later attempt printed something else. */
  readonly offset: number;
  readonly data: TaskOutput;
}

/** What the person who follows the job should be told. */
export interface NoticeEntry {
  readonly kind: 'notice';
  readonly message: string;
}

export type JournalEntry =
  | ProgramOutputEntry
  | NoticeEntry
  | ExecutorIds
  | StageEntry
  | StageEnd
  | ProgressEntry
  | OriginEntry
  | ScaleEntry
  | TaskResult
  | GangStart
  | GangFiles
  | GangEnd;

const KINDS: readonly unknown[] = [
  'stage',
  'stage-end',
  'progress',
  'origin',
  'scale',
  'task',
  'executor-ids',
  'gang-start',
  'gang-files',
  'gang-end',
  'output',
  'notice',
];

interface StoredOutput {
  readonly size: number;
  readonly url?: string;
}

/** The fields that hold outputs, in the order of their bytes. New ones must go last. */
const OUTPUT_FIELDS = {
  task: { stdout: 'required', stderr: 'required', kept: 'optional' },
  'gang-files': { kept: 'optional' },
  output: { data: 'required' },
} as const;

function outputFieldsOf(kind: unknown): [string, 'required' | 'optional'][] {
  return kind === 'task' || kind === 'gang-files' || kind === 'output'
    ? Object.entries(OUTPUT_FIELDS[kind])
    : [];
}

function storedOutput(output: TaskOutput): StoredOutput {
  return output.kind === 'inline'
    ? { size: output.bytes.length }
    : { size: output.size, url: output.url };
}

export function encodeEntry(entry: JournalEntry): Uint8Array {
  const fields: Record<string, unknown> = { version: FORMAT_VERSION, ...entry };
  const bodies: Uint8Array[] = [];
  for (const [name] of outputFieldsOf(entry.kind)) {
    const output = fields[name] as TaskOutput | undefined;
    fields[name] = output && storedOutput(output);
    if (output?.kind === 'inline') bodies.push(output.bytes);
  }
  return Buffer.concat([Buffer.from(`${JSON.stringify(fields)}\n`), ...bodies]);
}

function unreadable(why: string): HeddleError {
  return new HeddleError('BAD_FILE', `The application's journal ${why}`);
}

function parseHeader(line: Buffer): Record<string, unknown> {
  try {
    return { ...(JSON.parse(line.toString()) as object) };
  } catch {
    return {};
  }
}

function restoreOutputs(fields: Record<string, unknown>, body: Buffer): void {
  let offset = 0;
  for (const [name, need] of outputFieldsOf(fields.kind)) {
    const output = fields[name] as StoredOutput | undefined;
    if (!output && need === 'optional') continue;
    if (output?.url !== undefined) {
      fields[name] = { kind: 'file', url: output.url, size: output.size };
    } else if (!output || offset + output.size > body.length) {
      throw unreadable('holds a result whose output is cut short.');
    } else fields[name] = { kind: 'inline', bytes: body.subarray(offset, (offset += output.size)) };
  }
}

/** Returns nothing for an entry of a kind that this release does not know. */
export function decodeEntry(bytes: Uint8Array): JournalEntry | undefined {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const lineEnd = buffer.indexOf('\n');
  const { version, ...fields } = parseHeader(buffer.subarray(0, Math.max(0, lineEnd)));
  if (typeof version !== 'number') throw unreadable('was not written by a Heddle job.');
  if (!KINDS.includes(fields.kind)) return undefined;
  if (version > FORMAT_VERSION) {
    throw unreadable(`has format ${version}, from a later release. Upgrade Heddle to read it.`);
  }
  restoreOutputs(fields, buffer.subarray(lineEnd + 1));
  return fields as unknown as JournalEntry;
}

/** For people: `task 3 ("b.txt") exited with status 1`. */
export function describeFailure(result: TaskResult): string {
  const { index, input, exitStatus, diagnostics, tries } = result;
  const name = input === String(index) ? `task ${index}` : `task ${index} (${quote(input)})`;
  const fallback =
    exitStatus === ExitStatus.KILLED_FOR_TIMEOUT ? 'timed out' : `exited with status ${exitStatus}`;
  return `${name} ${diagnostics || fallback}${tries > 1 ? `, on the last of ${tries} tries` : ''}`;
}
