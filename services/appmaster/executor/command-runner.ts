/** Runs command tasks, one at a time. */
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ContainerFiles, type FileStore } from '../../../client';
import { Alarm, cancelled, sleep } from '../../../lib/async';
import { isDeviceVariable } from '../../../lib/devices';
import { hasReason, HeddleError, quote } from '../../../lib/errors';
import { ExitStatus } from '../../../lib/exit-status';
import { abridge, LIMITS } from '../../../lib/limits';
import { whyNoInterpreter } from '../../../lib/program';
import { formatDuration } from '../../../lib/units';
import { readPlan, requireVariable } from '../container';
import { type Keepings, NO_OUTPUT, type TaskOutput } from '../job/journal-format';
import { type CommandPlan, PLACEHOLDER, SHIPPED_FOLDER } from '../job/plan';
import type { Task, TaskEnding } from '../tasks';
import { findProgram, isUsable } from './find-program';
import { CANNOT_EXECUTE, Launcher, NOT_FOUND } from './launcher';
import type { CapturedOutput } from './output-capture';
import { collectBoth, OutputPipe } from './output-pipe';
import { stopTaskProcesses } from './process-tree';
import { ScratchFolder } from './scratch-folder';
import type { MakeTaskExecutor, TaskExecutor } from './task-executor';
import { TaskFiles } from './task-files';

const SECRET_VARIABLES = ['HEDDLE_CREDENTIALS_FILE', 'HEDDLE_TOKEN_FILE'];
/** The statuses for SIGKILL and SIGTERM. */
const KILLED = [137, 143];
/** How long to wait for a kill of the whole container that may be under way. */
const CONTAINER_KILL_WAIT_MS = 200;
/** A task that ends sooner has its output read only then. */
const LISTEN_AFTER_MS = 5;

export interface RunnerSettings {
  readonly plan: CommandPlan;
  readonly workFolder: string;
  /** The container's. */
  readonly environment: NodeJS.ProcessEnv;
  /** Called only when there is a file to move. */
  readonly connect: () => FileStore;
}

interface Ending {
  readonly exitStatus: number;
  readonly diagnostics: string;
}

const UNWANTED: Ending = { exitStatus: ExitStatus.KILLED_BY_APPMASTER, diagnostics: '' };

/** A failure that is this task's own. Any other ends the executor, and the task runs elsewhere. */
function endingFor(error: unknown, exitStatus: number, what: string): Ending {
  if (!hasReason(error, 'BAD_FILE', 'TOO_LARGE', 'LIMIT_REACHED')) throw error;
  const why = abridge(error.message, LIMITS.containerDiagnosticsLength).replace(/\.$/, '');
  return { exitStatus, diagnostics: `${what}: ${why}` };
}

function onTimeout(timeoutMs: number, end: (ending: Ending) => void): Alarm {
  const deadlineMs = performance.now() + timeoutMs;
  const alarm = new Alarm(() => {
    if (performance.now() < deadlineMs) alarm.set(deadlineMs, performance.now());
    else {
      const diagnostics = `timed out after ${formatDuration(timeoutMs)}`;
      end({ exitStatus: ExitStatus.KILLED_FOR_TIMEOUT, diagnostics });
    }
  });
  alarm.set(deadlineMs, performance.now());
  return alarm;
}

function taskEnvironment(settings: RunnerSettings, scratchPath: string): NodeJS.ProcessEnv {
  const { environment, plan } = settings;
  const inherited = Object.entries(environment).filter(([key]) => !SECRET_VARIABLES.includes(key));
  return {
    ...Object.fromEntries(inherited),
    HEDDLE_WORK_DIR: scratchPath,
    HEDDLE_MEMORY_MB: String(plan.resource.memoryMb),
    ...plan.environment,
    // The node chose the devices, and a job's variables cannot choose others.
    ...Object.fromEntries(inherited.filter(([key]) => isDeviceVariable(key))),
  };
}

export class CommandRunner implements TaskExecutor {
  private readonly plan: CommandPlan;
  private readonly scratch: ScratchFolder;
  private readonly folder: string;
  private readonly searchPath: string;
  private readonly launcher: Launcher;
  private readonly stdout: OutputPipe;
  private readonly stderr: OutputPipe;
  private stopped = false;
  private stopping: Promise<void> | undefined;
  private hasNamedLeftFile = false;

  constructor(private readonly settings: RunnerSettings) {
    const { plan, workFolder } = settings;
    this.plan = plan;
    this.scratch = new ScratchFolder(join(workFolder, 'task'), join(workFolder, SHIPPED_FOLDER));
    this.folder = plan.workingDirectory ?? this.scratch.path;
    const environment = taskEnvironment(settings, this.scratch.path);
    this.searchPath = environment.PATH ?? '/usr/bin:/bin';
    this.launcher = new Launcher(environment);
    this.stdout = new OutputPipe(join(workFolder, 'task-stdout'));
    this.stderr = new OutputPipe(join(workFolder, 'task-stderr'));
  }

  /** Rejects when no more tasks can be run. */
  get failed(): Promise<never> {
    return this.launcher.failed;
  }

  /** Throws CANNOT_START when every other task would fail the same way. */
  async run(task: Task, signal: AbortSignal): Promise<TaskEnding> {
    const files = new TaskFiles(task, this.plan, this.scratch, this.settings.connect);
    await this.scratch.reset();
    try {
      if (task.file) await files.fetchInput(task.file);
    } catch (error) {
      return endingFor(error, ExitStatus.INVALID, 'could not be given its input');
    }
    if (!this.stdout.isOpen || !this.stderr.isOpen)
      await Promise.all([this.stdout.open(), this.stderr.open()]);
    if (this.stopped) throw cancelled();
    let ending = signal.aborted ? UNWANTED : await this.execute(task.index, files.argument, signal);
    const mayNotHaveStarted = [NOT_FOUND, CANNOT_EXECUTE].includes(ending.exitStatus);
    // It may be the first victim of its container's end, which must not count against it.
    if (KILLED.includes(ending.exitStatus)) await sleep(CONTAINER_KILL_WAIT_MS);
    const captured = await collectBoth(this.stdout, this.stderr);
    if (signal.aborted) {
      for (const output of captured) if (output.kind === 'spilled') await rm(output.path);
      return UNWANTED;
    }
    const [out, err] = captured;
    const [stdout, stderr] =
      out.kind === 'inline' && err.kind === 'inline'
        ? [out, err]
        : await Promise.all([this.store(out), this.store(err)]);
    for (const output of captured) {
      if (output.kind !== 'lost') continue;
      const diagnostics = `lost its output, which could not be kept: ${output.why}`;
      ending = { exitStatus: ExitStatus.KILLED_FOR_EXCESS_LOGS, diagnostics };
    }
    const outcome = await this.keep(files, ending);
    if (mayNotHaveStarted) await this.checkStartable();
    return { stdout, stderr, ...outcome };
  }

  /** Ends whatever tasks have running. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.scratch.close();
    if (this.launcher.isBusy) await sleep(CONTAINER_KILL_WAIT_MS);
    await this.stopProcesses();
  }

  /** A task whose files cannot be kept has failed. One that had failed keeps its own reason. */
  private async keep(files: TaskFiles, ending: Ending): Promise<Ending & Keepings> {
    try {
      const kept = await files.keepOutputs();
      // A failed try may never be committed, so it is not trusted with the one warning.
      if (this.hasNamedLeftFile || ending.exitStatus !== 0) return { kept, ...ending };
      const leftFile = await files.findLeftFile();
      this.hasNamedLeftFile = leftFile !== undefined;
      return { kept, leftFile, ...ending };
    } catch (error) {
      const lost = endingFor(error, ExitStatus.KILLED_FOR_EXCESS_LOGS, 'could not keep its files');
      return ending.exitStatus === 0 ? lost : ending;
    }
  }

  private async execute(index: number, input: string, signal: AbortSignal): Promise<Ending> {
    const command = this.plan.command.map((part) => part.split(PLACEHOLDER).join(input));
    if (command[0]?.startsWith('-')) {
      const search = findProgram(command[0], this.folder, this.searchPath);
      if (!search.found) return { exitStatus: NOT_FOUND, diagnostics: '' };
      command[0] = search.path;
    }
    const exit = this.launcher.run({
      command,
      variables: { HEDDLE_TASK_INDEX: String(index), HEDDLE_TASK_INPUT: input },
      folder: this.folder,
      stdoutPath: this.stdout.path,
      stderrPath: this.stderr.path,
    });
    const ending = await this.firstEnding(exit, signal);
    if (this.launcher.isBusy) await this.stopProcesses();
    return ending;
  }

  /** The program's exit, its timeout or its kill, whichever comes first. */
  private firstEnding(exit: Promise<number>, signal: AbortSignal): Promise<Ending> {
    const { timeoutMs } = this.plan;
    return new Promise((resolve, reject) => {
      const listening = setTimeout(() => {
        try {
          for (const pipe of [this.stdout, this.stderr]) pipe.listen();
        } catch (error) {
          reject(error instanceof Error ? error : new Error(String(error)));
        }
      }, LISTEN_AFTER_MS);
      const end = (ending: Ending): void => {
        alarm?.stop();
        signal.removeEventListener('abort', kill);
        resolve(ending);
      };
      const kill = (): void => end(UNWANTED);
      const alarm = timeoutMs === 0 ? undefined : onTimeout(timeoutMs, end);
      signal.addEventListener('abort', kill);
      void exit.then((exitStatus) => {
        clearTimeout(listening);
        end({ exitStatus, diagnostics: '' });
      });
    });
  }

  /** A kill and the executor's own end often come together, and share one SIGTERM. */
  private stopProcesses(): Promise<void> {
    return (this.stopping ??= stopTaskProcesses(this.launcher, this.plan.killGraceMs).finally(
      () => (this.stopping = undefined),
    ));
  }

  /** Tells a program that could not start from one that chose the same exit code. */
  private async checkStartable(): Promise<void> {
    // The task may have removed its own program, or its folder.
    await this.scratch.reset();
    const node = this.settings.environment.NM_HOST ?? 'this node';
    if (!isUsable(this.folder, 'folder')) {
      throw new HeddleError(
        'CANNOT_START',
        `The working folder ${quote(this.folder)} does not exist on ${node}, or may not be ` +
          'entered. It must be on storage that every node sees.',
      );
    }
    const [program = ''] = this.plan.command;
    if (program.includes(PLACEHOLDER)) return;
    const search = findProgram(program, this.folder, this.searchPath);
    if (search.found) {
      const cause = await whyNoInterpreter(search.path, this.folder);
      if (cause === undefined) return;
      throw new HeddleError('CANNOT_START', `Cannot run ${quote(program)} on ${node}: ${cause}.`);
    }
    throw new HeddleError(
      'CANNOT_START',
      `The program ${quote(program)} ${search.problem} on ${node}. ` +
        'Install it on every node, or ship it with --file and run it as ./NAME.',
    );
  }

  private async store(output: CapturedOutput): Promise<TaskOutput> {
    if (output.kind === 'lost') return NO_OUTPUT;
    if (output.kind === 'inline') return output;
    const { url } = await this.settings.connect().upload(output.path);
    await rm(output.path);
    return { kind: 'file', url, size: output.size };
  }
}

export const makeCommandRunner: MakeTaskExecutor = ({ fileToken }) => {
  let files: ContainerFiles | undefined;
  return new CommandRunner({
    plan: readPlan().task,
    workFolder: requireVariable('HEDDLE_WORK_DIR'),
    environment: process.env,
    connect: () => (files ??= ContainerFiles.connect(fileToken)),
  });
};
