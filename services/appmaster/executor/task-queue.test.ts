import { once } from 'node:events';
import { LIMITS } from '../../../lib/limits';
import { SILENT_LOGGER } from '../../../lib/logger';
import { RpcServer } from '../../../lib/rpc/server';
import { ExecutorTokens } from '../driver/executor-tokens';
import { connectToDriver, type ExecutorLink, executorRoutes } from '../rpc/executor-service';
import type { TaskReport } from '../tasks';
import type { TaskExecutor } from './task-executor';
import { TaskQueue } from './task-queue';

const MIB = 2 ** 20;
let cleanUp: () => Promise<unknown>;
afterEach(() => cleanUp());

/** A queue at the far end of a real stream. */
async function connect(runner: Omit<TaskExecutor, 'stop'>) {
  const tokens = new ExecutorTokens();
  const server = await RpcServer.listen({ host: '127.0.0.1', port: 0 }, 'tests', SILENT_LOGGER);
  let dismiss: () => void;
  const connected = new Promise<ExecutorLink>((resolve) => {
    const serve = (link: ExecutorLink) => {
      resolve(link);
      return new Promise<void>((end) => (dismiss = end));
    };
    server.serve(executorRoutes(serve), tokens.authenticate);
  });
  const driver = connectToDriver(`127.0.0.1:${server.port}`, tokens.issue(1));
  const queue = new TaskQueue({ ...runner, stop: () => Promise.resolve() }, driver.send);
  const ending = new AbortController();
  const working = queue.work(ending.signal);
  const receiving = (async () => {
    for await (const orders of driver.orders) queue.obey(orders);
  })();
  cleanUp = async () => {
    dismiss();
    await receiving;
    ending.abort();
    driver.close();
    await Promise.all([working, server.close()]);
  };
  const { send, updates } = await connected;
  const iterator = updates[Symbol.asyncIterator]();
  const answers = async (count: number) => {
    const all = { finished: [] as TaskReport[], returned: [] as string[] };
    while (all.finished.length + all.returned.length < count) {
      const { finished, returned } = (await iterator.next()).value;
      all.finished.push(...finished);
      all.returned.push(...returned);
    }
    return all;
  };
  return { send, answers };
}

function task(position: number, fields = {}) {
  return { position, index: position, input: '', setId: 1, launchId: `1-${position}`, ...fields };
}

test('payloads and values arrive whole, also when one or all are too large for a message', async () => {
  const { send, answers } = await connect({
    run: ({ payload }) => Promise.resolve({ exitStatus: 0, diagnostics: '', value: payload }),
  });
  for (const sizes of [[5 * MIB + 1], [0, 3], Array<number>(6).fill(MIB - 1)]) {
    const payloads = sizes.map((size, position) => Buffer.alloc(size, `seven ${position}`));
    let tasks = payloads.map((payload, position) => task(position, { payload }));
    while (tasks.length > 0) {
      send({ tasks });
      const { finished, returned } = await answers(tasks.length);
      for (const { launchId, value } of finished) {
        expect(payloads[Number(launchId.slice(2))]!.equals(value!)).toBe(true);
      }
      tasks = tasks.filter(({ launchId }) => returned.includes(launchId));
    }
  }
});

test('a value above the limit fails its task', async () => {
  const value = Buffer.allocUnsafe(LIMITS.taskValueBytes + 1);
  const { send, answers } = await connect({
    run: () => Promise.resolve({ exitStatus: 0, diagnostics: '', value }),
  });
  send({ tasks: [task(0)] });
  expect((await answers(1)).finished).toMatchObject([
    { exitStatus: -109, diagnostics: expect.stringMatching(/257 MB, and the limit is 256 MB/) },
  ]);
});

test('a set is forgotten only after its killed task has ended, and the next task is not killed', async () => {
  const calls: string[] = [];
  let hasStarted: () => void;
  const started = new Promise<void>((resolve) => (hasStarted = resolve));
  const { send, answers } = await connect({
    describe: (setId, bytes) => calls.push(`describe ${setId} ${Buffer.from(bytes).toString()}`),
    forget: (setId) => calls.push(`forget ${setId}`),
    async run({ setId, position }, signal) {
      if (setId === 2) return { exitStatus: Number(signal.aborted), diagnostics: '' };
      hasStarted();
      await once(signal, 'abort');
      calls.push(`end ${position}`);
      throw new Error('Interrupted.');
    },
  });
  send({ descriptions: [{ setId: 1, bytes: Buffer.from('plan') }], tasks: [task(0), task(1)] });
  await started;
  send({ kill: ['1-0', '1-1'], forget: [1] });
  expect(await answers(2)).toEqual({ finished: [], returned: ['1-1', '1-0'] });
  expect(calls).toEqual(['describe 1 plan', 'end 0', 'forget 1']);
  send({ tasks: [task(2, { setId: 2 })] });
  expect((await answers(1)).finished).toMatchObject([{ launchId: '1-2', exitStatus: 0 }]);
});
