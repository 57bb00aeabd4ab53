/** How the driver tells an executor of a plan: the calls that made it, and a fingerprint of it. */
import { createHash } from 'node:crypto';
import { HeddleError, invariant } from '../../../../lib/errors';
import { LIMITS } from '../../../../lib/limits';
import type { ProgramModule } from '../seam';
import { decode } from '../values/decoder';
import { encode } from '../values/encoder';
import { misuse } from '../values/misuse';
import { handleOf, HOW_TO_DEFINE } from './calls';
import type { Call, Handle, PlanNode } from './nodes';
import { parallelize, textFile } from './sources';

const SOURCES: ProgramModule = { parallelize, textFile };

interface RecipeCall {
  readonly name: string;
  readonly isSource: boolean;
  /** Encoded data, or the position of the earlier call whose dataset is the argument. */
  readonly args: readonly (Uint8Array | number)[];
}

export interface Recipe {
  /** Equal for equal recipes. */
  readonly id: string;
  /** The last one returns the dataset. */
  readonly calls: readonly RecipeCall[];
  readonly fingerprint: string;
}

export function digest(...parts: unknown[]): string {
  return createHash('sha256').update(encode(parts)).digest('hex').slice(0, 32);
}

export function exportNameOf(program: ProgramModule, value: unknown): string | undefined {
  return Object.keys(program).find((name) => program[name] === value);
}

/** In the same order in every process, so a node's position here names it. */
export function nodesOf(root: PlanNode): PlanNode[] {
  const nodes = new Set([root]);
  for (const node of nodes) for (const input of node.inputs) nodes.add(input);
  return [...nodes];
}

function fingerprintOf(nodes: readonly PlanNode[]): string {
  const positions = new Map(nodes.map((node, position) => [node, position]));
  const hash = createHash('sha256');
  for (const { operation, inputs } of nodes) {
    if (operation.kind === 'parallelize') hash.update(operation.items);
    const settings = Object.entries(operation).filter(([name]) => !/^(items|offsets)$/.test(name));
    const plain = settings.map(([, value]): unknown =>
      typeof value === 'function' ? String(value) : value,
    );
    hash.update(encode([plain, inputs.map((input) => positions.get(input))]));
  }
  return hash.digest('hex');
}

export function recipeOf(program: ProgramModule, dataset: Handle): Recipe {
  const calls: RecipeCall[] = [];
  const positions = new Map<Call, number>();
  let argumentBytes = 0;
  const add = ({ origin }: Handle): number => {
    if (origin?.args === undefined) {
      throw misuse('This dataset was not returned by a definition, so executors cannot build it.');
    }
    const known = positions.get(origin);
    if (known !== undefined) return known;
    const { definition } = origin;
    const isSource = typeof definition === 'string';
    const name = isSource ? definition : exportNameOf(program, definition);
    if (name === undefined) {
      throw misuse(
        "This dataset's definition is not exported by the program's main module, so executors " +
          `cannot find it. Export it there: ${HOW_TO_DEFINE}`,
      );
    }
    const args = origin.args.map((each) => ('bytes' in each ? each.bytes : add(each.dataset)));
    for (const each of args) argumentBytes += typeof each === 'number' ? 0 : each.length;
    positions.set(origin, calls.length);
    return calls.push({ name, isSource, args }) - 1;
  };
  add(dataset);
  if (argumentBytes > LIMITS.datasetArgumentBytes) {
    throw new HeddleError(
      'TOO_LARGE',
      `The arguments behind this dataset take ${argumentBytes} bytes, above the limit of ` +
        `${LIMITS.datasetArgumentBytes}. Put the data in a file, and read it with textFile.`,
    );
  }
  const fingerprint = fingerprintOf(nodesOf(dataset.node));
  return { id: digest(calls, fingerprint), calls, fingerprint };
}

/** Makes the calls again, and returns `nodesOf` their result. */
export function rebuild(program: ProgramModule, recipe: Recipe, nodeId: string): PlanNode[] {
  const differs = (name: string): HeddleError =>
    misuse(
      `The definition ${name} built another dataset on ${nodeId} than in the driver. It must ` +
        'depend on its arguments alone: not on the time, chance, files or variables that change.',
    );
  const results: unknown[] = [];
  for (const { name, isSource, args } of recipe.calls) {
    const definition = (isSource ? SOURCES : program)[name];
    if (typeof definition !== 'function') throw differs(name);
    const given = args.map((each) => (typeof each === 'number' ? results[each] : decode(each)));
    results.push(Reflect.apply(definition, undefined, given));
  }
  const root = handleOf(results.at(-1))?.node;
  invariant(root !== undefined, 'a definition returns a dataset');
  const nodes = nodesOf(root);
  if (fingerprintOf(nodes) !== recipe.fingerprint) throw differs(recipe.calls.at(-1)?.name ?? '');
  return nodes;
}

/** Names a node by how it was made, so that two actions can tell that they share it. */
export class NodeIds {
  private readonly callIds = new WeakMap<Call, string>();

  constructor(private readonly program: ProgramModule) {}

  of({ call, ordinal }: PlanNode): string {
    return `${this.ofCall(call)}.${ordinal}`;
  }

  private ofCall(call: Call): string {
    let id = this.callIds.get(call);
    if (id !== undefined) return id;
    const { definition, args, outer, ordinal } = call;
    const isSource = typeof definition === 'string';
    const name = isSource ? definition : exportNameOf(this.program, definition);
    if (name !== undefined && args !== undefined) {
      const given = args.map((each) => ('bytes' in each ? each.bytes : this.of(each.dataset.node)));
      id = digest(isSource, name, given);
    } else if (outer !== undefined) id = digest(this.ofCall(outer), ordinal);
    else throw misuse(`A definition that this dataset uses is not exported: ${HOW_TO_DEFINE}`);
    this.callIds.set(call, id);
    return id;
  }
}
