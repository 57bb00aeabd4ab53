/** The built executor as a real process, with the test as its driver. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { SILENT_LOGGER } from '../../../../lib/logger';
import { distPath } from '../../../../lib/package';
import { sendSignal } from '../../../../lib/processes';
import { RpcServer } from '../../../../lib/rpc/server';
import { ExecutorTokens } from '../../driver/executor-tokens';
import { NO_OUTPUT, type TaskOutput } from '../../job/journal-format';
import { type CommandPlan, PLAN_FILE, SHIPPED_FOLDER } from '../../job/plan';
import { type ExecutorLink, executorRoutes } from '../../rpc/executor-service';
import type { ExecutorUpdate } from '../../tasks';

const cleanUps: (() => Promise<void>)[] = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

interface Options extends Partial<CommandPlan> {
  /** Shipped files, all executable. */
  readonly files?: Record<string, string>;
  readonly token?: string;
}

function prepareFolder(command: string[], { files = {}, ...plan }: Options) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "heddle executor's-")));
  const defaults = { environment: {}, timeoutMs: 0, killGraceMs: 200 };
  const task = { command, resource: { memoryMb: 64, vcores: 1 }, ...defaults, ...plan };
  writeFileSync(join(folder, PLAN_FILE), JSON.stringify({ task }));
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, SHIPPED_FOLDER, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o555 });
  }
  return folder;
}

function textOf(output: TaskOutput = NO_OUTPUT) {
  return output.kind === 'inline' ? Buffer.from(output.bytes).toString() : output.url;
}

function driverOf(link: ExecutorLink) {
  const updates = link.updates[Symbol.asyncIterator]();
  let position = 0;
  const send = (...inputs: string[]) => {
    const tasks = inputs.map((input) => {
      const launchId = `1-${position}`;
      return { position: position++, index: position, input, setId: 1, launchId };
    });
    link.send({ tasks });
  };
  /** The next update that is no mere heartbeat. */
  const next = async (): Promise<ExecutorUpdate> => {
    const update: ExecutorUpdate = (await updates.next()).value;
    return update.finished.length + update.returned.length > 0 ? update : next();
  };
  const run = async (input = 'input') => {
    send(input);
    const report = (await next()).finished[0]!;
    if (report.isFatal) throw new Error(report.diagnostics);
    return { ...report, out: textOf(report.stdout), err: textOf(report.stderr) };
  };
  return { send, next, run, order: link.send };
}

export async function spawnExecutor(command: string[], options: Options = {}) {
  const folder = prepareFolder(command, options);
  const tokens = new ExecutorTokens();
  const server = await RpcServer.listen({ host: '127.0.0.1', port: 0 }, 'tests', SILENT_LOGGER);
  const connected = new Promise<ExecutorLink & { dismiss: () => void }>((resolve) => {
    const serve = (link: ExecutorLink) =>
      new Promise<void>((dismiss) => resolve({ ...link, dismiss }));
    server.serve(executorRoutes(serve), tokens.authenticate);
  });
  const credentialsFile = join(folder, 'credentials');
  const driverAddress = `127.0.0.1:${server.port}`;
  const executorToken = options.token ?? tokens.issue(1);
  writeFileSync(credentialsFile, JSON.stringify({ driverAddress, executorToken, fileToken: '' }));
  const child = spawn(process.execPath, [distPath('appmaster.js'), 'executor'], {
    env: {
      PATH: process.env.PATH,
      NM_HOST: 'node-1',
      HEDDLE_WORK_DIR: folder,
      HEDDLE_CREDENTIALS_FILE: credentialsFile,
    },
    detached: true,
  });
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  const exited = once(child, 'close').then(([status]) => ({ status, log }));
  cleanUps.push(async () => {
    if (child.exitCode === null) sendSignal(-child.pid!, 'SIGKILL');
    await Promise.all([exited, server.close()]);
    rmSync(folder, { recursive: true, force: true });
  });
  return { folder, pid: child.pid!, server, connected, exited };
}

export async function startExecutor(command: string[], options?: Options) {
  const executor = await spawnExecutor(command, options);
  const link = await executor.connected;
  return { ...executor, ...driverOf(link), dismiss: link.dismiss };
}

/** An executor whose tasks' inputs are shell scripts. */
export function startScriptExecutor(options?: Options) {
  return startExecutor(['sh', '-c', '{}'], options);
}
