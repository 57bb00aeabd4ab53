/** A whole NodeManager in this process, with real containers, under a scripted tracker. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Logger, SILENT_LOGGER } from '../../../lib/logger';
import type { ContainerLaunchContext } from '../../../lib/protocol/launch-context';
import type { ContainerIdentity } from '../../../lib/tokens';
import { type NodeManagerSettings, type RunningNodeManager, startNodeManager } from '..';
import { ScriptedTracker } from './scripted-tracker';
import { until } from './support';
import { containerId, containerToken } from './tokens';

export const sh = (script: string, ...args: string[]) => ['/bin/sh', '-c', script, 'sh', ...args];

export class TestNode {
  readonly tracker = new ScriptedTracker();
  node!: RunningNodeManager;
  /** What the next grants say, beside the defaults. */
  lease: Partial<ContainerIdentity> = {};
  private sequence = 0;

  constructor(readonly dir: string) {}

  async boot(settings: Partial<NodeManagerSettings> = {}, logger: Logger = SILENT_LOGGER) {
    const defaults = {
      dir: this.dir,
      listen: '127.0.0.1',
      advertise: '127.0.0.1',
      port: 0,
      joinToken: this.tracker.joinToken,
      rack: '',
      containerUser: String(process.geteuid?.()),
      capacity: { memoryMb: 65_536, vcores: 64 },
      logRetentionMs: 600_000,
    };
    return (this.node = await startNodeManager({ ...defaults, ...settings }, logger));
  }

  async start(settings?: Partial<NodeManagerSettings>) {
    await (
      await this.boot(settings)
    ).registered;
  }

  async close() {
    await (this.node as RunningNodeManager | undefined)?.stop('kill');
    await this.tracker.stop();
  }

  grant() {
    const id = containerId(++this.sequence);
    const token = containerToken({
      containerId: id,
      nodeId: this.node.nodeId,
      registration: this.tracker.registrations.length,
      expiresAtMs: Date.now() + 600_000,
      ...this.lease,
    });
    return { containerId: id, containerToken: token };
  }

  launch(command: string[], context: Partial<ContainerLaunchContext> = {}, amRmToken = '') {
    const grant = this.grant();
    const launchContext = { command, ...context };
    this.tracker.order({ containersToLaunch: [{ ...grant, launchContext, amRmToken }] });
    return grant.containerId;
  }

  stop(id: string) {
    const order = { containerId: id, exitStatus: -106, diagnostics: 'Stop.', expiresAtMs: 0 };
    this.tracker.order({ containersToStop: [order] });
  }

  log(id: string, name = 'stdout') {
    const path = join(this.dir, 'logs', id, name);
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  }

  /** Waits until the container has printed this many lines. */
  lines(id: string, count = 1) {
    return until(() => {
      const lines = this.log(id).split('\n').slice(0, -1);
      return lines.length >= count && lines;
    });
  }

  async result(id: string) {
    await until(() => this.tracker.statuses.get(id)?.state === 'COMPLETE');
    const { exitStatus, diagnostics } = this.tracker.statuses.get(id)!;
    return { exitStatus, diagnostics, stdout: this.log(id), stderr: this.log(id, 'stderr') };
  }

  run(command: string[], context?: Partial<ContainerLaunchContext>, amRmToken?: string) {
    return this.result(this.launch(command, context, amRmToken));
  }
}
