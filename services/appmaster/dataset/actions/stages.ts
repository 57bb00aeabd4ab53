/** Cuts the plan of one action into stages, at its shuffles. */
import { HeddleError, invariant } from '../../../../lib/errors';
import { LIMITS } from '../../../../lib/limits';
import type { Bound, Description, Piece } from '../plan/messages';
import type { SampleResult, Sink } from '../plan/messages';
import { chainOf, type Handle, type PlanNode, type Shuffle, type SortBy } from '../plan/nodes';
import { digest, NodeIds, nodesOf, recipeOf } from '../plan/recipe';
import type { DriverBackend, ProgramModule, Stage } from '../seam';
import { boundsOf, sampleSizeOf } from '../shuffle/ranges';
import { splitInput } from '../text/splits';
import { decode } from '../values/decoder';
import { encode } from '../values/encoder';

/** More reducers than this make many small blocks, and few clusters would run them at once. */
const MOST_DEFAULT_REDUCERS = 256;
const MOST_REMEMBERED_SORTS = 100;

/** The source or the shuffle at which a stage begins. */
interface Head {
  /** Changes when an input file does. */
  readonly key: string;
  readonly partitions: number;
  /** The partitions that its size calls for: more than it has, if a file cannot be split. */
  readonly width: number;
  readonly splits?: readonly (readonly Piece[])[];
  readonly parents: readonly Stage[];
}

/** What the actions of one program share. */
export interface Session {
  readonly program: ProgramModule;
  readonly backend: DriverBackend;
  readonly ids: NodeIds;
  /** By the key of the sampling stage, oldest first. */
  readonly bounds: Map<string, Bound[]>;
  /** How many `for await` loops have begun. */
  loops: number;
}

export function everyPartitionOf({ taskCount }: Stage): number[] {
  return Array.from({ length: taskCount }, (_, partition) => partition);
}

export class StagePlanner {
  private readonly recipe: Uint8Array;
  private readonly positions: Map<PlanNode, number>;
  private readonly heads = new Map<PlanNode, Head>();

  constructor(
    private readonly session: Session,
    private readonly dataset: Handle,
  ) {
    this.recipe = encode(recipeOf(session.program, dataset));
    this.positions = new Map(nodesOf(dataset.node).map((node, position) => [node, position]));
  }

  /** Lists the input and samples for `sortBy`, the first time. Call it one at a time. */
  resultStage(sink: Sink): Promise<Stage> {
    return this.stageOf(this.dataset.node, sink, sink.kind, sink);
  }

  /** Its output is kept as a shuffle's is, but for this loop alone: the next one runs it again. */
  spoolStage(): Promise<Stage> {
    const identity = ['spool', this.session.loops++];
    return this.stageOf(this.dataset.node, { kind: 'spool' }, 'spool', identity);
  }

  /** `identity` stands for the sink in the key, free of positions, which differ between actions. */
  private async stageOf(
    last: PlanNode,
    sink: Sink,
    end: string,
    identity: unknown,
  ): Promise<Stage> {
    const { head, narrow } = chainOf(last);
    const { key, partitions: taskCount, parents, splits } = await this.headOf(last);
    const own: Omit<Description, 'recipe'> = {
      last: this.positionOf(last),
      taskCount,
      parentKeys: parents.map((parent) => parent.key),
      sink,
    };
    return {
      key: digest(key, this.session.ids.of(last), identity),
      name: [head.operation.kind, ...narrow.map(({ kind }) => kind), end].join(' > '),
      taskCount,
      parents,
      description: [this.recipe, encode(own)],
      mayHaveEffects: narrow.some(({ kind }) => kind === 'pipe' || kind === 'mapPartitions'),
      inputOf: (partition) => splits && encode(splits[partition] ?? []),
    };
  }

  private async headOf(last: PlanNode): Promise<Head> {
    const node = chainOf(last).head;
    const known = this.heads.get(node);
    if (known !== undefined) return known;
    // Goes on with an empty stack, however long the plan is.
    await Promise.resolve();
    const head = await this.planHead(node);
    this.heads.set(node, head);
    return head;
  }

  private async planHead(node: PlanNode): Promise<Head> {
    const { operation } = node;
    const { backend, ids } = this.session;
    const parallelism = Math.max(1, Math.floor(backend.parallelism));
    if (operation.kind === 'parallelize') {
      const { partitions = Math.max(1, Math.min(operation.offsets.length - 1, parallelism)) } =
        operation;
      return { key: digest(ids.of(node), partitions), partitions, width: partitions, parents: [] };
    }
    if (operation.kind === 'textFile') {
      const { splits, width } = splitInput(operation, backend.places, parallelism);
      const key = digest(ids.of(node), splits);
      return { key, partitions: splits.length, width, splits, parents: [] };
    }
    return this.planShuffle(node, operation as Shuffle);
  }

  private async planShuffle(node: PlanNode, operation: Shuffle): Promise<Head> {
    const inputs: Head[] = [];
    for (const input of node.inputs) inputs.push(await this.headOf(input));
    const maps = Math.max(...inputs.map((input) => input.partitions));
    const most = Math.floor(LIMITS.shuffleBlocks / maps);
    const width = Math.max(...inputs.map((input) => input.width));
    const partitions = operation.partitions ?? Math.min(width, MOST_DEFAULT_REDUCERS, most);
    if (partitions > most) {
      throw new HeddleError(
        'TOO_LARGE',
        `${operation.kind} from ${maps} partitions to ${partitions} makes more than ` +
          `${LIMITS.shuffleBlocks} blocks. Ask for at most ${most} partitions.`,
      );
    }
    const id = this.session.ids.of(node);
    const consumer = this.positionOf(node);
    const parents: Stage[] = [];
    for (const input of node.inputs) {
      const isSampled = operation.kind === 'sortBy' && partitions > 1;
      const bounds = isSampled ? await this.sample(node, input, operation, partitions) : [];
      const sink: Sink = { kind: 'shuffle', consumer, partitions, bounds };
      const identity = [id, parents.length, partitions, bounds];
      parents.push(await this.stageOf(input, sink, operation.kind, identity));
    }
    return { key: digest(parents.map(({ key }) => key)), partitions, width: partitions, parents };
  }

  private async sample(
    node: PlanNode,
    input: PlanNode,
    { descending }: SortBy,
    partitions: number,
  ): Promise<Bound[]> {
    const { backend, ids, bounds: remembered } = this.session;
    const size = sampleSizeOf((await this.headOf(input)).partitions, partitions);
    const sink: Sink = { kind: 'sample', consumer: this.positionOf(node), size };
    const stage = await this.stageOf(input, sink, 'sample', [ids.of(node), 'sample', partitions]);
    let bounds = remembered.get(stage.key);
    if (bounds === undefined) {
      const samples = new Array<SampleResult>(stage.taskCount);
      await backend.run(stage, everyPartitionOf(stage), (partition, value) => {
        samples[partition] = decode(value) as SampleResult;
      });
      remembered.set(stage.key, (bounds = boundsOf(samples, partitions, descending)));
      const [oldest = ''] = remembered.keys();
      if (remembered.size > MOST_REMEMBERED_SORTS) remembered.delete(oldest);
    }
    return bounds;
  }

  private positionOf(node: PlanNode): number {
    const position = this.positions.get(node);
    invariant(position !== undefined, 'a stage is part of its plan');
    return position;
  }
}
