/** What has really happened, gathered from the processes, the store and the wire. */
import { applicationOfContainer } from '../../lib/ids';
import type { AttemptReport } from '../../lib/protocol/applications';
import type { MethodDefinition, RequestOf, ResponseOf } from '../../lib/rpc/definition';
import type { ApplicationRecord } from '../../services/resourcemanager/core/records';
import { isActive } from '../../services/resourcemanager/core/state';
import type { Cluster } from '../cluster/cluster';
import { type Term, termOf } from '../cluster/resource-managers';
import type { Wrapper } from '../cluster/wrapper';
import type { Faults } from '../scenario/faults';
import type { Job } from '../scenario/jobs';
import type { Users } from '../scenario/users';
import type { ServerEnd } from '../world/server-end';
import type { World } from '../world/world';
import { CALLS } from './calls';

/** A call as it arrives. */
export interface Arrival<Request> {
  readonly request: () => Request;
  /** What its token says, which the server may yet refuse. */
  readonly caller: () => { readonly attemptId: string; readonly nodeId: string };
  /** Undefined unless the server is an RM. */
  readonly term: Term | undefined;
  readonly call: ServerEnd;
}

type Watcher<Method extends MethodDefinition> = (
  arrival: Arrival<RequestOf<Method>>,
) => ((answer: ResponseOf<Method>) => void) | undefined;

function claimOf({ metadata }: ServerEnd): ReturnType<Arrival<unknown>['caller']> {
  const [, identifier = ''] = /^Bearer ([^.]*)/.exec(metadata.get('authorization')[0] ?? '') ?? [];
  return JSON.parse(Buffer.from(identifier, 'base64url').toString() || '{}') as never;
}

export class Truth {
  readonly world: World;
  /** Every program that has started, by container id. */
  readonly runs = new Map<string, Wrapper>();
  /** When each container first stood in an RM's books. */
  readonly grantedAtMs = new Map<string, number>();
  /** The durable records, by application id. */
  readonly applications = new Map<string, ApplicationRecord>();
  private readonly watchers = new Map<MethodDefinition, Watcher<MethodDefinition>[]>();

  constructor(
    readonly cluster: Cluster,
    readonly users: Users,
    readonly faults: Faults,
  ) {
    this.world = cluster.world;
    this.world.network.taps.push((call) => this.tap(call));
  }

  /** Call after the checks have been set up, so that they meet each event before it is filed. */
  listen(): void {
    this.cluster.on('started', (wrapper) => this.runs.set(wrapper.containerId, wrapper));
    this.cluster.on('stored', (changes) => {
      for (const { kind, id, value } of changes) {
        if (kind === 'application' && value) this.applications.set(id, value);
      }
    });
  }

  /** `watcher` sees each call of the method arrive. What it returns sees each answer but a refusal. */
  watch<Method extends MethodDefinition>(method: Method, watcher: Watcher<Method>): void {
    const known = this.watchers.get(method) ?? [];
    this.watchers.set(method, [...known, watcher]);
  }

  jobOf(applicationId: string): Job | undefined {
    const [name = ''] = this.applications.get(applicationId)?.submission.name.split('#') ?? [];
    return this.users.jobs.get(name);
  }

  /** Whether the store says that the attempt is over. */
  hasEnded(applicationId: string, attemptId: string): boolean {
    const record = this.applications.get(applicationId);
    const last = record?.attempts.at(-1);
    if (!last) return record?.outcome !== undefined;
    return attemptId < last.id || (attemptId === last.id && !isActive(last));
  }

  /** The stored attempt whose first container this is. */
  attemptIn(containerId: string): AttemptReport | undefined {
    const { attempts } = this.applications.get(applicationOfContainer(containerId)) ?? {};
    return attempts?.find((attempt) => attempt.containerId === containerId);
  }

  private tap(call: ServerEnd): ((answer: Buffer) => void) | undefined {
    const { method } = call;
    if (method === CALLS.allocateStream) return this.tapAllocates(call);
    const hear = this.arrive(call, method, () => method.requestType.decode(call.request));
    return hear && ((bytes) => hear(method.responseType.decode(bytes)));
  }

  /** Each request on the stream is watched as a call of Allocate. */
  private tapAllocates(call: ServerEnd): (answer: Buffer) => void {
    const { requestType, responseType } = CALLS.allocateStream;
    let hear: ReturnType<Truth['arrive']>;
    call.on('request', (bytes: Buffer) => {
      hear = this.arrive(call, CALLS.allocate, () => requestType.decode(bytes).request);
    });
    return (bytes) => {
      const { reply } = responseType.decode(bytes);
      if (reply) hear?.(reply);
    };
  }

  /** Tells the method's watchers. Returns what tells them of an answer, if any wants to know. */
  private arrive(
    call: ServerEnd,
    method: MethodDefinition,
    decode: () => unknown,
  ): ((answer: unknown) => void) | undefined {
    let request: unknown;
    let caller: ReturnType<typeof claimOf> | undefined;
    const arrival = {
      call,
      term: termOf(call.server),
      request: () => (request ??= decode()),
      caller: () => (caller ??= claimOf(call)),
    };
    const listeners = this.watchers.get(method)?.flatMap((watcher) => watcher(arrival) ?? []) ?? [];
    if (listeners.length === 0) return undefined;
    return (answer) => listeners.forEach((listener) => listener(answer));
  }
}
