/**
 * What the engine and its hosts know of each other. The engine knows no cluster. Hosts import
 * these from `engine.ts`, with:
 *
 *   runProgram(module, args, backend): Promise<void>    the driver: calls the default export
 *   mapStatusOf(value, location): MapStatus             the driver: reads a map task's result
 *   payloadOf(partition, input, parents): Uint8Array    the driver: makes a task
 *   new TaskEngine(module).run(description, payload, context): Promise<Uint8Array>
 *   planMemory(taskMemoryMb): MemoryPlan                how to start an executor
 *
 * A program may carry its own copy of `heddle/dataset`: nothing is shared by identity.
 */
import { HeddleError, messageOf } from '../../../lib/errors';

/** The exports of the user's module. */
export type ProgramModule = Readonly<Record<string, unknown>>;

/** How this process finds the paths that a program names. */
export interface Places {
  /** For messages. */
  readonly nodeId: string;
  /** Where the shipped files are. The commands of `pipe` start here. */
  readonly shippedFolder: string;
  /** The user's entries in that folder. Relative inputs are looked for among these first. */
  readonly shippedNames: readonly string[];
  /** Where the job was submitted: other relative paths start here. This node may not have it. */
  readonly submitFolder: string;
}

export interface MapStatus {
  /** The host's own name for where the file is. It comes back in `fetch` and `FetchFailure`. */
  readonly location: string;
  readonly name: string;
  /** Of each reduce partition's block, in bytes. The blocks lie one after another. */
  readonly sizes: ArrayLike<number>;
}

export interface Stage {
  /** Stages with one key write the same map output, in whichever action. */
  readonly key: string;
  /** For people, such as "textFile > flatMap > map > reduceByKey". */
  readonly name: string;
  readonly taskCount: number;
  /** Map stages. Partition N of this stage reads block N of each of their tasks. */
  readonly parents: readonly Stage[];
  /**
   * The same for every task, in parts to be joined: the stages of one action share the large one.
   * At most `LIMITS.datasetArgumentBytes`, and a little more.
   */
  readonly description: readonly Uint8Array[];
  /** Whether it runs code of a kind that is written to act on the world, such as a command. */
  readonly mayHaveEffects: boolean;
  /** For `payloadOf`. */
  inputOf(partition: number): Uint8Array | undefined;
}

export interface DriverBackend {
  /** The same in every attempt. It becomes part of a file name. */
  readonly applicationId: string;
  readonly places: Places;
  /** About how many tasks can run at once. Default partition counts follow it. */
  readonly parallelism: number;
  /** Removes the folder when the job ends, and not when an attempt does: the next one reads it. */
  removeAtEnd(folder: string): void;
  /**
   * Runs these partitions of a result stage, after whatever its ancestors lack. `onResult` comes
   * once for each, in any order, with at most `LIMITS.datasetResultBytes` and a little more. If it
   * throws, the rest are cancelled and the promise rejects with that error. Calls may overlap.
   */
  run(
    stage: Stage,
    partitions: readonly number[],
    onResult: (partition: number, value: Uint8Array) => void,
  ): Promise<void>;
}

/** A range of a map task's file. It is never empty. */
export interface PlacedBlock {
  readonly location: string;
  readonly name: string;
  readonly offset: number;
  readonly length: number;
}

export interface TaskContext {
  readonly places: Places;
  /** Map output goes directly in here. So do spills, which the task removes when it ends. */
  readonly shuffleFolder: string;
  /** Unique within the application. It becomes part of file names. */
  readonly launchId: string;
  /** What a task may hold before it spills: `MemoryPlan.budgetBytes`. */
  readonly budgetBytes: number;
  readonly signal: AbortSignal;
  /**
   * Yields the blocks' bytes in order, for the engine to keep, and holds about `aheadBytes` itself.
   * No piece spans two blocks, and a block's failure is thrown in that block's turn.
   */
  fetch(blocks: readonly PlacedBlock[], aheadBytes: number): AsyncIterable<Uint8Array>;
}

export interface MemoryPlan {
  readonly budgetBytes: number;
  /** V8's old and young generations. Unbounded, they let garbage grow past the container's size. */
  readonly heapMb: number;
  readonly youngMb: number;
}

/** Whether a file in the shuffle folder is that launch's map output, or one of its spills. */
export function isFileOfLaunch(name: string, launchId: string): boolean {
  return /^(?:shuffle|spill)-(.+)-\d+$/.exec(name)?.[1] === launchId;
}

/** What a task rejects with when `fetch` has thrown. The task is not to blame. */
export class FetchFailure extends HeddleError {
  constructor(
    readonly location: string,
    /** The key of the map stage, and its partition, whose output could not be read. */
    readonly stageKey: string,
    readonly mapPartition: number,
    cause: unknown,
  ) {
    super('UNAVAILABLE', `Cannot fetch shuffle output from ${location}: ${messageOf(cause)}`, {
      cause,
    });
  }
}
