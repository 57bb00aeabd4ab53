/** The executor's side: runs one partition of a stage. */
import { invariant } from '../../../../lib/errors';
import type { Description, PageDescription, Payload, Sink } from '../plan/messages';
import { chainOf, type Combine, type Parallelize, type PlanNode } from '../plan/nodes';
import type { Shuffle, SortBy } from '../plan/nodes';
import { readDescription, readPayload } from '../plan/payloads';
import { rebuild } from '../plan/recipe';
import type { ProgramModule, TaskContext } from '../seam';
import { fetchFrames } from '../shuffle/fetch';
import { sampleKeys } from '../shuffle/ranges';
import { readShuffle } from '../shuffle/read';
import { writeShuffle } from '../shuffle/write';
import { readPieces } from '../text/read-pieces';
import { writePart } from '../text/write-part';
import { Decoder } from '../values/decoder';
import { encode } from '../values/encoder';
import { drain, type Flow, mapPartition, pull } from './flow';
import { pipeThrough } from './pipe';
import { collect, count, reduce, take } from './sinks';
import { readPage, writeSpool } from './spool';
import { BATCH_RECORDS, type Records, Task } from './task';

/** Actions that run at once take turns on an executor. */
const MOST_PLANS = 4;

async function* itemsOf({ items, offsets }: Parallelize, taskCount: number, task: Task): Records {
  const startOf = (partition: number): number | undefined =>
    offsets[Math.floor(((offsets.length - 1) * partition) / taskCount)];
  const decoder = new Decoder(items.subarray(startOf(task.partition), startOf(task.partition + 1)));
  while (decoder.hasMore) {
    const batch: unknown[] = [];
    do batch.push(decoder.read());
    while (batch.length < BATCH_RECORDS && (decoder.hasMore as boolean));
    yield batch;
    await task.rest();
  }
}

function flowOf(last: PlanNode, description: Description, payload: Payload, task: Task): Flow {
  const { head, narrow } = chainOf(last);
  const { operation } = head;
  let records: Records;
  if (operation.kind === 'parallelize') records = itemsOf(operation, description.taskCount, task);
  else if (operation.kind === 'textFile') records = readPieces(payload.pieces, operation, task);
  else {
    const inputs = description.parentKeys.map((key, side) =>
      fetchFrames(payload.blocks[side] ?? [], key, task),
    );
    records = readShuffle(operation as Shuffle, inputs, task);
  }
  return narrow.reduce<Flow>(
    (flow, step) => {
      if (step.kind === 'pipe') {
        return { records: pipeThrough(pull(flow, task), step, task), steps: [] };
      }
      if (step.kind === 'mapPartitions') {
        return { records: mapPartition(pull(flow, task), step, task), steps: [] };
      }
      return { records: flow.records, steps: [...flow.steps, step] };
    },
    { records, steps: [] },
  );
}

function nodeAt(nodes: readonly PlanNode[], position: number): PlanNode {
  const node = nodes[position];
  invariant(node !== undefined, 'a stage names nodes of its plan');
  return node;
}

export class TaskEngine {
  private readonly descriptions = new WeakMap<Uint8Array, Description | PageDescription>();
  /** By recipe, oldest first. */
  private readonly plans = new Map<string, PlanNode[]>();

  constructor(private readonly program: ProgramModule) {}

  /**
   * Rejects with a `FetchFailure`, another `HeddleError`, or whatever the user's code threw. Give
   * the tasks of a stage the same `description` object, and it is decoded only once.
   */
  async run(
    description: Uint8Array,
    payload: Uint8Array,
    context: TaskContext,
  ): Promise<Uint8Array> {
    const stage = this.descriptions.get(description) ?? readDescription(description);
    this.descriptions.set(description, stage);
    const input = readPayload(payload);
    const task = new Task(context, input.partition);
    try {
      await task.rest();
      if ('spoolKey' in stage) return encode(await readPage(stage, input, task));
      const nodes = this.planOf(stage, context);
      const flow = flowOf(nodeAt(nodes, stage.last), stage, input, task);
      return encode(await this.finish(flow, stage.sink, nodes, task));
    } finally {
      task.close();
    }
  }

  private planOf({ recipe }: Description, { places }: TaskContext): PlanNode[] {
    const nodes = this.plans.get(recipe.id) ?? rebuild(this.program, recipe, places.nodeId);
    const [oldest = ''] = this.plans.set(recipe.id, nodes).keys();
    if (this.plans.size > MOST_PLANS) this.plans.delete(oldest);
    return nodes;
  }

  private finish(flow: Flow, sink: Sink, nodes: PlanNode[], task: Task): Promise<unknown> {
    switch (sink.kind) {
      case 'shuffle':
        return writeShuffle(flow, nodeAt(nodes, sink.consumer).operation as Shuffle, sink, task);
      case 'sample':
        return sampleKeys(flow, nodeAt(nodes, sink.consumer).operation as SortBy, sink.size, task);
      case 'count':
        return count(flow, task);
      case 'collect':
        return collect(flow, task);
      case 'spool':
        return writeSpool(flow, task);
      case 'take':
        return take(flow, task, sink.count);
      case 'reduce':
        return reduce(flow, task, this.program[sink.exportName] as Combine);
      case 'saveAsTextFile':
        return writePart((push) => drain(flow, task, push), sink, task);
    }
  }
}
