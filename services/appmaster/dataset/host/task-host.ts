/** The inside of an executor's task thread: the user's module, and the engine that calls it. */
import type { MessagePort } from 'node:worker_threads';
import { requireVariable } from '../../container';
import type { TaskEnding } from '../../tasks';
import { FetchFailure, planMemory, type TaskContext, TaskEngine } from '../engine';
import { type BlockSources, readBlocks } from './block-reader';
import { loadModule } from './load-module';
import { exactly, type FromThread, type ToThread } from './messages';
import { ownPathsOf, placesOf, readDatasetPlan } from './plan';
import { encodeThrown, reportOn } from './thrown';

class TaskHost {
  private readonly ownPaths: readonly string[];
  private readonly surroundings: Omit<TaskContext, 'launchId' | 'signal'>;
  private readonly engine: Promise<TaskEngine>;
  private readonly descriptions = new Map<number, Uint8Array>();
  private readonly fetches = new Map<number, (result: Uint8Array | string) => void>();
  private lastFetchId = 0;
  /** Making one costs more than an empty task, so it serves until it is used. */
  private killer = new AbortController();

  constructor(private readonly post: (message: FromThread) => void) {
    const plan = readDatasetPlan();
    const places = placesOf(plan);
    const shuffleFolder = requireVariable('LOCAL_DIRS');
    const sources: BlockSources = { nodeId: places.nodeId, shuffleFolder, fetch: this.fetch };
    const { budgetBytes } = planMemory(plan.resource.memoryMb);
    this.ownPaths = ownPathsOf(plan);
    this.surroundings = {
      places,
      shuffleFolder,
      budgetBytes,
      fetch: (blocks, aheadBytes) => readBlocks(blocks, aheadBytes, sources),
    };
    Object.assign(process.env, plan.environment);
    process.argv.splice(2, Infinity, ...plan.args);
    this.engine = loadModule().then((module) => new TaskEngine(module));
    // If it cannot be loaded, each task fails with the cause.
    const ready = (): void => post({ kind: 'ready' });
    this.engine.then(ready, ready);
  }

  receive(message: ToThread): void {
    switch (message.kind) {
      case 'describe':
        this.descriptions.set(message.setId, message.description);
        break;
      case 'forget':
        this.descriptions.delete(message.setId);
        break;
      case 'run':
        void this.run(message).then((ending) => this.post({ kind: 'ended', ending }));
        break;
      case 'abort':
        this.killer.abort();
        this.killer = new AbortController();
        break;
      case 'fetched':
        this.fetches.get(message.fetchId)?.(message.result);
        this.fetches.delete(message.fetchId);
    }
  }

  endingFor(error: unknown): TaskEnding {
    if (error instanceof FetchFailure) {
      return { exitStatus: 1, diagnostics: error.message, fetchFailure: error.location };
    }
    const diagnostics = `threw ${reportOn(error, this.ownPaths).summary}`;
    return { exitStatus: 1, diagnostics, value: exactly(encodeThrown(error, this.ownPaths)) };
  }

  private async run({ setId, launchId, payload }: ToThread & { kind: 'run' }): Promise<TaskEnding> {
    const description = this.descriptions.get(setId) ?? new Uint8Array();
    const context = { ...this.surroundings, launchId, signal: this.killer.signal };
    try {
      const value = await (await this.engine).run(description, payload, context);
      return { exitStatus: 0, diagnostics: '', value: exactly(value) };
    } catch (error) {
      return this.endingFor(error);
    }
  }

  private readonly fetch: BlockSources['fetch'] = (nodeId, blocks) =>
    new Promise((resolve, reject) => {
      const fetchId = ++this.lastFetchId;
      this.fetches.set(fetchId, (result) => {
        if (typeof result === 'string') reject(new Error(result));
        else resolve(result);
      });
      this.post({ kind: 'fetch', fetchId, nodeId, blocks });
    });
}

export function hostTasks(port: MessagePort): void {
  const post = (message: FromThread): void => port.postMessage(message);
  const host = new TaskHost(post);
  port.on('message', (message: ToThread) => host.receive(message));
  process.on('uncaughtException', (error) => {
    if (process.listenerCount('uncaughtException') > 1) return;
    post({ kind: 'broken', ending: host.endingFor(error) });
  });
}
