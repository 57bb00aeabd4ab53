/** The shell around the scheduler of stages: runs become task sets, and their results events. */
import type { ShuffleClient } from '../../../../client';
import { messageOf } from '../../../../lib/errors';
import { log } from '../../container';
import type { ResultExtras, RunningSet, TaskRunner, TaskSource } from '../../driver/task-runner';
import type { JournalEntry, StageProgress, TaskResult } from '../../job/journal-format';
import { DagScheduler } from '../dag/dag-scheduler';
import { preferredNodes } from '../dag/map-outputs';
import type { DagEffects, JobFailure, StageRun } from '../dag/types';
import { mapStatusOf, payloadOf } from '../plan/payloads';
import type { MapStatus } from '../seam';
import type { StageData, ToProgram } from './messages';
import type { DatasetPlan } from './plan';

export const PROFILE = 0;
/** How V8 ends a process when one large allocation leaves it no time to end just the thread. */
const ABORTED_BY_V8 = /\bstatus 134\b/;

interface LinkedStage extends Omit<StageData, 'parents'> {
  readonly parents: readonly LinkedStage[];
}

type Run = StageRun<LinkedStage>;

export interface StageSurroundings {
  readonly plan: Pick<DatasetPlan, 'retries' | 'speculatesAll'>;
  readonly runner: TaskRunner;
  readonly shuffle: Pick<ShuffleClient, 'remove'>;
  readonly journal: (entry: JournalEntry) => void;
  readonly tell: (message: ToProgram) => void;
}

function sourceOf({ stage, partitions, inputs }: Run): TaskSource {
  const partitionAt = (position: number): number => partitions[position] ?? 0;
  return {
    count: partitions.length,
    taskAt(position) {
      const index = partitionAt(position);
      return {
        position,
        index,
        input: String(index),
        // The runner also asks for a task just to name its result.
        get payload() {
          return payloadOf(index, stage.inputs.get(index), inputs);
        },
      };
    },
    ...(inputs.length > 0 && {
      preferredNodes: (position) => preferredNodes(inputs, partitionAt(position), stage.taskCount),
    }),
  };
}

function failureOf({ number, stage }: Run, result: TaskResult, thrown?: Uint8Array): JobFailure {
  const { index, nodeId, tries, diagnostics } = result;
  const task = `${index} of stage ${number} (${stage.name}) on ${nodeId}`;
  const again = tries > 1 ? `, on the last of ${tries} tries` : '';
  if (thrown?.length) return { message: `in task ${task}${again}`, thrown };
  const hint = ABORTED_BY_V8.test(diagnostics)
    ? ' It may have run out of memory: raise --memory.'
    : '';
  return { message: `Task ${task} ${diagnostics}${again}.${hint}` };
}

export class StageRunner {
  private readonly dag = new DagScheduler<LinkedStage>(this.effects());
  private readonly sets = new Map<number, RunningSet>();
  /** A task set may report from within the effect that starts it. */
  private readonly events: (() => void)[] = [];

  constructor(private readonly surroundings: StageSurroundings) {
    surroundings.runner.onNodeLost((nodeId) => this.handle(() => this.dag.nodeLost(nodeId)));
  }

  submit(jobId: number, stages: readonly StageData[], partitions: readonly number[]): void {
    const linked: LinkedStage[] = [];
    for (const stage of stages) {
      linked.push({ ...stage, parents: stage.parents.flatMap((place) => linked[place] ?? []) });
    }
    const last = linked.at(-1);
    if (last) this.handle(() => this.dag.submit(jobId, last, partitions));
  }

  cancel(jobId: number): void {
    this.handle(() => this.dag.cancel(jobId));
  }

  shareDone(): number | undefined {
    return this.dag.shareDone();
  }

  progress(): StageProgress[] {
    return this.dag.progress((runId) => this.sets.get(runId)?.running ?? 0);
  }

  private handle(event: () => void): void {
    if (this.events.push(event) > 1) return;
    for (; this.events[0]; this.events.shift()) this.events[0]();
  }

  private effects(): DagEffects<LinkedStage> {
    const journal = (entry: JournalEntry): void => this.surroundings.journal(entry);
    return {
      startRun: (run) => this.start(run),
      cancelRun: (runId) => this.sets.get(runId)?.cancel(),
      deliver: (jobId, partition, value) =>
        this.surroundings.tell({ kind: 'result', jobId, partition, value }),
      endJob: (jobId, failure) => this.surroundings.tell({ kind: 'end', jobId, failure }),
      discard: (outputs) => this.discard(outputs),
      stageStarted: (stage, { name }, taskCount) =>
        journal({ kind: 'stage', stage, name, taskCount }),
      stageEnded: (stage, outcome, diagnostics) => {
        log(`Stage ${stage} has ended: ${outcome}.`);
        journal({ kind: 'stage-end', stage, outcome, diagnostics });
      },
      outputLost: (nodeId, tasks, why) => {
        const message =
          `The shuffle output of ${tasks} ${tasks === 1 ? 'task' : 'tasks'} on ${nodeId} is lost, ` +
          `and is computed again where it is needed. ${why}`;
        log(message);
        journal({ kind: 'notice', message });
      },
    };
  }

  private start(run: Run): void {
    const { runner, plan } = this.surroundings;
    const { id, number, stage, partitions } = run;
    log(`Stage ${number} (${stage.name}) runs ${partitions.length} of ${stage.taskCount} tasks.`);
    const set = runner.run({
      stage: number,
      profileId: PROFILE,
      source: sourceOf(run),
      description: Buffer.concat(stage.description),
      retries: plan.retries,
      speculates: plan.speculatesAll || !stage.mayHaveEffects,
      onResult: (result, extras) => this.handle(() => this.take(run, result, extras)),
    });
    this.sets.set(id, set);
    set.done
      .then(({ succeeded, diagnostics: message }) => {
        this.sets.delete(id);
        if (!succeeded) this.handle(() => this.dag.runFailed(id, { message }));
      })
      .catch((error: unknown) => runner.crash(error));
  }

  private take(run: Run, result: TaskResult, { value, fetchFailure }: ResultExtras): void {
    const { index: partition, exitStatus, diagnostics, nodeId } = result;
    const bytes = value ?? new Uint8Array();
    if (fetchFailure !== undefined) {
      // Executors outlive their NodeManager, and would only put more output out of reach.
      this.surroundings.runner.leaveNode(fetchFailure);
      this.dag.fetchFailed(run.id, fetchFailure, diagnostics);
    } else if (exitStatus !== 0) this.dag.runFailed(run.id, failureOf(run, result, value));
    else if (run.isMap) this.dag.mapSucceeded(run.id, partition, mapStatusOf(bytes, nodeId));
    else this.dag.resultArrived(run.id, partition, bytes);
  }

  /** What a node does not remove now, it removes when the application ends. */
  private discard(outputs: readonly MapStatus[]): void {
    const byNode = new Map<string, string[]>();
    for (const { location, name } of outputs) {
      if (!byNode.get(location)?.push(name)) byNode.set(location, [name]);
    }
    for (const [nodeId, names] of byNode) {
      this.surroundings.shuffle.remove(nodeId, names).catch((error: unknown) => {
        log(`${names.length} shuffle files stay on ${nodeId}: ${messageOf(error)}`);
      });
    }
  }
}
