import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cancelled } from '../../../../lib/async';
import { SILENT_LOGGER } from '../../../../lib/logger';
import type { LocalResource } from '../../../../lib/protocol/launch-context';
import { Background } from '../../background';
import { until, urlOf, useScratch } from '../../testing/support';
import type { FileSource, Sources } from '../download';
import { Localizer } from '../localizer';

export const scratch = useScratch();

type Request = Parameters<FileSource>[0];

export class Scene {
  readonly ownFolder = scratch();
  readonly cache = join(this.ownFolder, 'cache');
  readonly background = new Background(SILENT_LOGGER);
  readonly files = new Map<string, Buffer>();
  readonly requests: Request[] = [];
  localizer: Localizer;
  /** Runs after the first byte of each transfer. */
  midway: (request: Request, signal: AbortSignal) => unknown = () => undefined;

  constructor(
    private readonly limitBytes = Infinity,
    private readonly sources: Partial<Sources> = {},
  ) {
    mkdirSync(this.cache);
    this.localizer = this.open();
  }

  async restart() {
    await this.background.settle();
    await (this.localizer = this.open()).recover();
  }

  upload(content: string | Buffer, fields: Partial<LocalResource> = {}): LocalResource {
    this.files.set(urlOf(content), Buffer.from(content));
    return { name: 'file', url: urlOf(content), ...fields };
  }

  /** Holds transfers midway until the returned function is called. */
  pause() {
    let isOpen = false;
    this.midway = async (_, signal) => {
      await until(() => isOpen || signal.aborted);
      if (signal.aborted) throw cancelled();
    };
    return () => (isOpen = true);
  }

  async fetch(
    containerId: string,
    resources: LocalResource[],
    owner = {},
    stop = new AbortController(),
  ) {
    const work = scratch();
    const whose = { containerId, applicationId: 'first', user: 'ada', ...owner };
    await this.localizer.localize(whose, resources, work, stop.signal);
    return work;
  }

  async cached() {
    await this.background.settle();
    return readdirSync(this.cache).filter((name) => !name.endsWith('.json'));
  }

  /** The content that a new container gets. */
  async get(resource: Omit<LocalResource, 'name'>, owner = {}) {
    return read(await this.fetch(randomUUID(), [{ name: 'file', ...resource }], owner), 'file');
  }

  private open() {
    const sources = { uploads: this.serve.bind(this), ownFolder: this.ownFolder, ...this.sources };
    return new Localizer(this.cache, this.limitBytes, sources, this.background);
  }

  private async *serve(request: Request, signal: AbortSignal) {
    this.requests.push(request);
    const rest = this.files.get(request.url)!.subarray(request.offset);
    yield rest.subarray(0, 1);
    await this.midway(request, signal);
    yield rest.subarray(1);
  }
}

export const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
