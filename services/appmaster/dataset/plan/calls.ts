/** Calls of definitions, which are how an executor comes by the program's functions. */
import { messageOf } from '../../../../lib/errors';
import { decode } from '../values/decoder';
import { encode, show } from '../values/encoder';
import { misuse } from '../values/misuse';
import type { Action, Argument, Call, Handle, Operation, PlanNode } from './nodes';

export const HANDLE = Symbol.for('heddle.dataset.handle.1');
const STATE = Symbol.for('heddle.dataset.state.1');

export const HOW_TO_DEFINE = 'export const words = define((path) => textFile(path).flatMap(…))';

interface State {
  /** The definition that is running. */
  call?: Call | undefined;
  /** Set while a driver runs the program's default export. */
  perform?: ((dataset: Handle, action: Action) => Promise<unknown>) | undefined;
}

/** One for the process, however many copies of this module it has. */
export const state: State = ((globalThis as { [STATE]?: State })[STATE] ??= {});

export function handleOf(value: unknown): Handle | undefined {
  return (value as { [HANDLE]?: Handle } | null | undefined)?.[HANDLE];
}

export function addNode(operation: Operation, inputs: readonly PlanNode[]): PlanNode {
  const { call } = state;
  if (call === undefined) {
    throw misuse(
      `${operation.kind} was called outside a definition, where executors cannot find it. ` +
        `Move it into an exported one: ${HOW_TO_DEFINE}`,
    );
  }
  return { operation, inputs, call, ordinal: call.made++ };
}

function recordArguments(args: readonly unknown[], isInner: boolean): Argument[] | undefined {
  try {
    return args.map((value) => {
      const dataset = handleOf(value);
      return dataset === undefined ? { bytes: encode(value) } : { dataset };
    });
  } catch (error) {
    if (isInner) return undefined;
    throw misuse(`The arguments of a definition go to every executor, but ${messageOf(error)}`);
  }
}

export function invoke(
  definition: Call['definition'],
  build: (...args: unknown[]) => unknown,
  args: readonly unknown[],
): Handle {
  const outer = state.call;
  const recorded = recordArguments(args, outer !== undefined);
  const call = { definition, args: recorded, outer, ordinal: outer ? outer.made++ : 0, made: 0 };
  // The driver builds from copies, as executors will.
  const given = args.map((value, at) => {
    const argument = outer === undefined ? recorded?.[at] : undefined;
    return argument !== undefined && 'bytes' in argument ? decode(argument.bytes) : value;
  });
  state.call = call;
  try {
    const result = build(...given);
    const node = handleOf(result)?.node;
    if (node !== undefined) return { node, origin: call };
    if (result instanceof Promise) result.catch(() => undefined);
    throw misuse(`A definition must return a dataset, not ${show(result)}.`);
  } finally {
    state.call = outer;
  }
}

export function perform(dataset: Handle, action: Action): Promise<unknown> {
  if (state.call !== undefined) {
    throw misuse(
      `${action.kind} was called inside a definition, which every executor runs. Return the ` +
        `dataset, and call ${action.kind} from the program's default export.`,
    );
  }
  if (state.perform === undefined) {
    throw misuse(
      `${action.kind} can only be called from a program's default export, ` +
        'export default async (args) => { … }, run with `heddle submit`.',
    );
  }
  return state.perform(dataset, action);
}
