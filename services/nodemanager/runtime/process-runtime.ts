/** Runs containers as detached processes, each with folders of its own. */
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode, HeddleError } from '../../../lib/errors';
import { applicationOfContainer } from '../../../lib/ids';
import type { HadoopContainer, HadoopLaunch, HadoopLauncher } from '../../../lib/hadoop-launch';
import type { Logger } from '../../../lib/logger';
import type { ContainerSignal } from '../../../lib/protocol/containers';
import type { ExecOrder, ExecOutcome } from '../../../lib/protocol/exec';
import { describeSystemError } from '../../../lib/text-file';
import type { AuxiliaryServices } from '../auxiliary';
import type { Background } from '../background';
import type { ContainerRecord } from '../core/container';
import type { Launch, RuntimeEffects, RuntimeEvents } from '../core/effects';
import { type NodeFolders, removeTree } from '../folders';
import type { Localizer } from '../localizer/localizer';
import type { ContainerLogs } from '../logs/container-logs';
import type { ContainerUsers } from '../users/container-users';
import { inspectorAs } from '../users/inspect-as';
import { handOver, pathsForRoot } from '../users/ownership';
import { invocationAs } from '../users/run-as';
import type { Enforcer } from './enforcer';
import { type ContainerPaths, defaultsOf, factsOf, pathsOf } from './environment';
import { Execs } from './exec/execs';
import type { ExecStreams } from './exec/guest';
import { keepSurroundings } from './exec/surroundings';
import { checkProgram } from '../../../lib/program';
import { Supervisor } from './supervisor';
import { NAME, type NewWrapper, spawnWrapper } from './wrapper';

export interface RuntimeParts {
  readonly nodeId: string;
  /** Unset in a cluster without TLS. */
  readonly caFile?: string | undefined;
  readonly folders: NodeFolders;
  readonly localizer: Localizer;
  readonly logs: ContainerLogs;
  readonly users: ContainerUsers;
  readonly enforcer: Enforcer;
  readonly events: RuntimeEvents;
  readonly auxiliary: AuxiliaryServices;
  readonly hadoopLauncher?: HadoopLauncher | undefined;
  readonly background: Background;
  readonly logger: Logger;
}

const PRIVATE_FOLDER = { recursive: true, mode: 0o700 } as const;
const PRIVATE_FILE = { mode: 0o600 } as const;

async function makeFolders({ context, amRmToken }: Launch, paths: ContainerPaths): Promise<void> {
  for (const folder of [paths.work, paths.temporary, paths.secrets, paths.application]) {
    await mkdir(folder, PRIVATE_FOLDER);
  }
  if (context.tokens?.length) await writeFile(paths.credentialsFile, context.tokens, PRIVATE_FILE);
  if (amRmToken !== '') await writeFile(paths.tokenFile, amRmToken, PRIVATE_FILE);
}

export class ProcessRuntime implements RuntimeEffects {
  private readonly supervisors = new Map<string, Supervisor>();
  private readonly execs: Execs;

  constructor(private readonly parts: RuntimeParts) {
    this.execs = new Execs(parts);
  }

  /** Removes the folders of all but the live containers, which a crash can leave behind. */
  async sweep(liveIds: ReadonlySet<string>): Promise<void> {
    const { folders, background } = this.parts;
    for (const parent of [folders.work, folders.scratch]) {
      for (const name of await readdir(parent)) {
        if (!liveIds.has(name)) background.add('remove a folder', removeTree(join(parent, name)));
      }
    }
  }

  launch(launch: Launch): void {
    const { enforcer, background } = this.parts;
    const done = this.supervise(launch.record).launch((signal) =>
      enforcer.confine(launch.record, this.spawn(launch, signal)),
    );
    background.add('run a container', done);
  }

  adopt(record: ContainerRecord): void {
    this.parts.logs.resume(record.containerId);
    this.parts.background.add('adopt a container', this.supervise(record).adopt());
  }

  release(containerId: string): void {
    this.supervisors.get(containerId)?.release();
  }

  kill(containerId: string, graceMs: number): void {
    this.supervisors.get(containerId)?.kill(graceMs);
  }

  signal(containerId: string, signal: ContainerSignal): void {
    const sent = this.supervisors.get(containerId)?.signal(signal);
    if (sent) this.parts.background.add('signal a container', sent);
  }

  /** Runs a command inside a container, and returns once all of its output has been taken. */
  exec(order: ExecOrder, streams: ExecStreams): Promise<ExecOutcome> {
    return this.execs.run(this.supervisors.get(order.containerId), order, streams);
  }

  cleanUp(containerId: string): void {
    const { folders, localizer, logs, background } = this.parts;
    const { work, scratch } = pathsOf(folders, containerId);
    const supervisor = this.supervisors.get(containerId);
    if (supervisor) background.tidyUp('remove a cgroup', () => supervisor.cleanUp());
    this.supervisors.delete(containerId);
    localizer.release(containerId);
    background.add('tell the services', this.parts.auxiliary.stopContainer(containerId));
    background.add("close a container's logs", logs.end(containerId));
    for (const path of [work, scratch])
      background.tidyUp('remove a folder', () => removeTree(path));
  }

  removeApplication(applicationId: string): void {
    const { folders, background } = this.parts;
    this.parts.localizer.removeApplication(applicationId);
    const stopped = this.parts.auxiliary.stopApplication(applicationId);
    const remove = (): Promise<void> => removeTree(join(folders.applications, applicationId));
    background.add('remove a folder', stopped.finally(remove));
  }

  /** Stops watching every container, and leaves their processes running. */
  leave(): void {
    for (const supervisor of this.supervisors.values()) supervisor.leave();
  }

  private wrapperPaths(containerId: string): ContainerPaths {
    const paths = pathsOf(this.parts.folders, containerId);
    return this.parts.users.switches ? pathsForRoot(paths) : paths;
  }

  private supervise(record: ContainerRecord): Supervisor {
    const { enforcer, events, logger } = this.parts;
    const supervisor = new Supervisor(
      record,
      this.wrapperPaths(record.containerId),
      enforcer,
      events,
      logger,
    );
    this.supervisors.set(record.containerId, supervisor);
    return supervisor;
  }

  private hadoopLaunch(container: HadoopContainer): Promise<HadoopLaunch> {
    const { hadoopLauncher, nodeId } = this.parts;
    if (hadoopLauncher) return hadoopLauncher(container);
    throw new HeddleError('CANNOT_START', `${nodeId} cannot start containers in Hadoop's way.`);
  }

  private async spawn(launch: Launch, signal: AbortSignal): Promise<NewWrapper> {
    const { nodeId, folders, localizer, logs, users } = this.parts;
    const { containerId, user } = launch.record;
    const { context, amRmToken } = launch;
    const { localResources = [], workingDirectory } = context;
    const paths = pathsOf(folders, containerId);
    try {
      await logs.begin(containerId);
      await makeFolders(launch, paths);
    } catch (error) {
      if (errorCode(error) === undefined) throw error;
      const message = `Cannot make the container's folders on ${nodeId}: ${describeSystemError(error)}.`;
      throw new HeddleError('CANNOT_START', message, { cause: error });
    }
    const account = await users.accountOf({ user, unixUser: launch.unixUser }, nodeId);
    const { auxiliary, caFile } = this.parts;
    const facts = { ...factsOf(launch, paths, nodeId, caFile), ...auxiliary.environment };
    const defaults = defaultsOf(paths, account);
    const services = auxiliary.offered.map(({ name }) => name);
    const hadoop = context.hadoopConventions
      ? await this.hadoopLaunch({ context, amRmToken, nodeId, paths, defaults, facts, services })
      : undefined;
    await auxiliary.startContainer(launch);
    const owner = {
      containerId,
      user,
      applicationId: applicationOfContainer(containerId),
      account,
      hdfsUser: launch.unixUser ?? user,
      adviceOnUnreadable: hadoop?.adviceOnUnreadable,
      // PySpark's packed virtual environments link to the node's own Python.
      outwardLinks: context.hadoopConventions,
    };
    await localizer.localize(owner, localResources, paths.work, signal);
    const { command, environment } = (await hadoop?.prepare()) ?? {
      command: context.command,
      environment: { ...defaults, ...context.environment, ...facts },
    };
    const folder = workingDirectory ?? paths.work;
    await keepSurroundings(paths, { folder, environment, account });
    if (account) await handOver(paths, account);
    const inspect = account && inspectorAs(account, signal);
    await checkProgram(command[0] ?? '', folder, environment.PATH, inspect);
    signal.throwIfAborted();
    const wanted = { command, folder, environment };
    const invocation = account ? invocationAs(account, wanted, NAME) : wanted;
    return spawnWrapper({ ...invocation, paths: this.wrapperPaths(containerId) });
  }
}
