// An unmanaged ApplicationMaster that calls when the SDK's would: on a ring, with a new ask, and at
// its heartbeat interval.
import { Doorbell } from '../../lib/async';
import { ApplicationMasterServiceDefinition as Masters } from '../../lib/rpc/generated/heddle/v1/application_master';
import {
  ApplicationKind,
  ClientRMServiceDefinition as Clients,
} from '../../lib/rpc/generated/heddle/v1/client_rm';
import { FinalApplicationStatus } from '../../lib/rpc/generated/heddle/v1/common';
import { pauseAfter } from './channel.mjs';

/** Submits an application as the holder of `token`, and returns its ApplicationMaster's token. */
export async function submit(channel, token, queue) {
  const call = (name, request) => channel.call(Clients, name, token, request);
  for (;;) {
    const { applicationId } = await call('getNewApplication', {});
    const kind = ApplicationKind.UNMANAGED;
    try {
      await call('submitApplication', {
        applicationSubmissionContext: { applicationId, queue, kind },
      });
    } catch (error) {
      if (error.reason === 'APPLICATION_ID_EXPIRED') continue;
      throw error;
    }
    return (await call('getApplicationReport', { applicationId })).applicationReport.amRmToken;
  }
}

/**
 * `plan` says what it wants: `size`; `takeRows(all)`, the `[location, count]` rows that have
 * changed, or all of them; `granted(container)`; `ended(status)`; and `isDone`.
 */
export class SimulatedMaster {
  doorbell = new Doorbell();
  /** Node ids by container. */
  known = new Map();
  calls = 0;

  constructor(manager, token, plan) {
    this.channel = manager.channel('scheduler');
    this.token = token;
    this.plan = plan;
  }

  async run() {
    const { plan } = this;
    let rows = await this.register();
    this.doorbell.ring();
    while (!plan.isDone) {
      if (rows.length > 0) this.doorbell.ring();
      await this.doorbell.wait({ timeoutMs: this.heartbeatIntervalMs });
      try {
        await this.allocate([...rows, ...plan.takeRows(false)]);
        rows = plan.takeRows(false);
      } catch (error) {
        if (error.reason !== 'NOT_REGISTERED') throw error;
        rows = await this.register();
      }
    }
    await this.finish();
  }

  call(name, request) {
    return this.channel.call(Masters, name, this.token, request);
  }

  async register() {
    const knownContainers = [...this.known].map(([containerId, nodeId]) => ({
      containerId,
      nodeId,
    }));
    const answer = await this.call('registerApplicationMaster', { knownContainers });
    this.heartbeatIntervalMs = answer.heartbeatIntervalMs;
    this.responseId = 0;
    return this.plan.takeRows(true);
  }

  async allocate(rows) {
    const { plan, known } = this;
    const ask = [...new Map(rows)].map(([resourceName, numContainers]) => ({
      priority: 1,
      capability: plan.size,
      resourceName,
      numContainers,
    }));
    this.calls++;
    const reply = await this.exchange({ responseId: this.responseId, ask });
    this.responseId = reply.responseId;
    for (const container of reply.allocatedContainers) {
      if (container.containerToken === '') throw new Error('A grant has no token.');
      known.set(container.id, container.nodeId);
      plan.granted(container);
    }
    for (const status of reply.completedContainerStatuses)
      if (known.delete(status.containerId)) plan.ended(status);
  }

  /** Tries again for as long as the ResourceManager is away. */
  async exchange(request) {
    for (let failures = 0; ; failures++) {
      this.stream ??= this.openStream();
      const { reply, failure } = await new Promise((resolve) => {
        this.settle = resolve;
        this.stream.send({ request });
      });
      if (reply) return reply;
      if (failure.reason !== 'UNAVAILABLE') throw failure;
      await pauseAfter(failures);
    }
  }

  openStream() {
    const stream = this.channel.open(Masters, 'allocateStream', this.token, ({ reply }) => {
      if (reply) this.settle({ reply });
      else this.doorbell.ring();
    });
    void stream.ended.then((failure) => {
      this.stream = undefined;
      this.settle({ failure });
      this.doorbell.ring();
    });
    return stream;
  }

  async finish() {
    const verdict = {
      finalApplicationStatus: FinalApplicationStatus.SUCCEEDED,
    };
    await this.call('finishApplicationMaster', verdict).catch(async (error) => {
      if (error.reason !== 'NOT_REGISTERED') throw error;
      await this.register();
      await this.call('finishApplicationMaster', verdict);
    });
    this.channel.close();
  }
}
