/** Tells the node's auxiliary services of applications and containers, and keeps their payloads. */
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { SerialQueues } from '../../../lib/async';
import type { AuxiliaryApplication, AuxiliaryService } from '../../../lib/auxiliary-service';
import { HeddleError } from '../../../lib/errors';
import { applicationOfContainer } from '../../../lib/ids';
import type { Logger } from '../../../lib/logger';
import { describeSystemError } from '../../../lib/text-file';
import type { Launch } from '../core/effects';
import type { OfferedService } from '../core/service-data';
import { inTime } from './in-time';
import type { PayloadStore, StoredPayloads } from './payload-store';

interface Application extends StoredPayloads {
  readonly ending: AbortController;
}

type Hook = (service: AuxiliaryService) => void | Promise<void>;

export interface AuxiliaryParts {
  readonly services: ReadonlyMap<string, AuxiliaryService>;
  readonly store: PayloadStore;
  /** Holds a folder for each application. */
  readonly applicationsFolder: string;
  readonly logger: Logger;
}

export class AuxiliaryServices {
  readonly services: ReadonlyMap<string, AuxiliaryService>;
  readonly offered: readonly OfferedService[];
  /** By service. */
  readonly metadata: Readonly<Record<string, Uint8Array>>;
  /** For every container. */
  readonly environment: Readonly<Record<string, string>>;
  /** Those that have given a payload. */
  private readonly applications = new Map<string, Application>();
  private readonly queues = new SerialQueues();

  constructor(private readonly parts: AuxiliaryParts) {
    const services = [...(this.services = parts.services)];
    this.offered = services.map(([name, { methods = {} }]) => ({
      name,
      takesCalls: Object.keys(methods).length > 0,
    }));
    const metadata = services.map(
      ([name, each]) => [name, Buffer.from(each.metadata ?? [])] as const,
    );
    this.metadata = Object.fromEntries(metadata);
    this.environment = Object.fromEntries(
      metadata.map(([name, bytes]) => [`NM_AUX_SERVICE_${name}`, bytes.toString('base64')]),
    );
  }

  /** Call before the node serves, with the applications that still have a folder on it. */
  async recover(applicationIds: readonly string[]): Promise<void> {
    for (const [applicationId, stored] of await this.parts.store.recover(applicationIds)) {
      this.hold(applicationId, stored);
      for (const [name, payload] of stored.payloads) {
        const application = this.describe(applicationId, stored.user, payload);
        await this.notify(name, (service) => service.applicationStarted?.(application));
      }
    }
  }

  /** Undefined unless the application has given the service a payload, and has not ended. */
  find(
    name: string,
    applicationId: string,
  ): { application: AuxiliaryApplication; ended: AbortSignal } | undefined {
    const held = this.applications.get(applicationId);
    const payload = held?.payloads.get(name);
    if (!held || !payload) return undefined;
    const application = this.describe(applicationId, held.user, payload);
    return { application, ended: held.ending.signal };
  }

  /** Call once the application's folder exists. If it rejects, the container must not run. */
  startContainer({ record, context }: Launch): Promise<void> {
    const { containerId, user } = record;
    const applicationId = applicationOfContainer(containerId);
    return this.queues.run(applicationId, async () => {
      for (const [name, payload] of Object.entries(context.serviceData ?? {})) {
        await this.acceptPayload(name, this.describe(applicationId, user, Buffer.from(payload)));
      }
      for (const name of this.services.keys()) {
        await this.ask(name, (each) => each.containerStarted?.({ containerId, applicationId }));
      }
    });
  }

  stopContainer(containerId: string): Promise<void> {
    const applicationId = applicationOfContainer(containerId);
    return this.queues.run(applicationId, () =>
      this.notifyAll((each) => each.containerStopped?.({ containerId, applicationId })),
    );
  }

  stopApplication(applicationId: string): Promise<void> {
    return this.queues.run(applicationId, async () => {
      const held = this.applications.get(applicationId);
      this.applications.delete(applicationId);
      held?.ending.abort();
      await this.notifyAll((each) => each.applicationStopped?.(applicationId));
      if (held) await this.parts.store.remove(applicationId);
    });
  }

  close(): Promise<void> {
    return this.notifyAll((each) => each.close?.());
  }

  /** The latest payload wins, so that a new attempt can bring a secret of its own. */
  private async acceptPayload(name: string, application: AuxiliaryApplication): Promise<void> {
    const { applicationId, user, payload } = application;
    const earlier = this.applications.get(applicationId)?.payloads;
    const known = earlier?.get(name);
    if (known && Buffer.compare(known, payload) === 0) return;
    await this.ask(name, (service) => service.applicationStarted?.(application));
    const stored = { user, payloads: new Map(earlier).set(name, payload) };
    await this.parts.store.write(applicationId, stored).catch((error: unknown) => {
      const message = `The node cannot store the payload for ${name}: ${describeSystemError(error)}.`;
      throw new HeddleError('CANNOT_START', message, { cause: error });
    });
    this.hold(applicationId, stored);
  }

  private hold(applicationId: string, stored: StoredPayloads): void {
    const ending = this.applications.get(applicationId)?.ending ?? new AbortController();
    setMaxListeners(0, ending.signal);
    this.applications.set(applicationId, { ...stored, ending });
  }

  private describe(applicationId: string, user: string, payload: Uint8Array): AuxiliaryApplication {
    const folder = join(this.parts.applicationsFolder, applicationId);
    return { applicationId, user, payload, folder };
  }

  /** A service that a restart has taken out of the settings is passed over. */
  private async ask(name: string, hook: Hook): Promise<void> {
    const service = this.services.get(name);
    if (!service) return;
    await inTime(() => hook(service)).catch((error: unknown) => {
      const message = `The auxiliary service ${name} failed: ${describeSystemError(error)}`;
      throw new HeddleError('CANNOT_START', message.replace(/\.?$/, '.'), { cause: error });
    });
  }

  private notify(name: string, hook: Hook): Promise<void> {
    return this.ask(name, hook).catch((error: unknown) =>
      this.parts.logger.error({ err: error, service: name }, 'An auxiliary service failed'),
    );
  }

  private async notifyAll(hook: Hook): Promise<void> {
    for (const name of this.services.keys()) await this.notify(name, hook);
  }
}
