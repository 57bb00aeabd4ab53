/** Fetches containers' files into a cache that each user's containers share. */
import { randomUUID } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cancelled, Topics } from '../../../lib/async';
import { HeddleError, quote } from '../../../lib/errors';
import type { LocalResource } from '../../../lib/protocol/launch-context';
import { describeSystemError } from '../../../lib/text-file';
import type { Background } from '../background';
import { removeTree } from '../folders';
import { unpack } from './archive';
import { download, type FileSource } from './download';
import { fingerprintOf, linkTree, listTree, makeReadOnly } from './tree';

const FILES_AT_ONCE = 4;
/** What each file and folder is taken to cost beyond its content, so that empty ones count. */
const OVERHEAD_BYTES = 4096;

export interface Owner {
  readonly containerId: string;
  readonly applicationId: string;
  readonly user: string;
}

interface Copy {
  readonly path: string;
  readonly bytes: number;
  readonly fingerprint: string;
}

/** One attempt to fetch. The RM serves it for as long as its application has a container here. */
interface Fetch {
  readonly applicationId: string;
  readonly controller: AbortController;
  failure?: { readonly error: unknown };
}

interface Entry {
  readonly key: string;
  /** The containers that use it or wait for it. */
  readonly holders: Set<string>;
  copy?: Copy | undefined;
  fetch?: Fetch | undefined;
}

export class Localizer {
  /** Least recently used first. */
  private readonly entries = new Map<string, Entry>();
  private readonly heldByContainer = new Map<string, Set<Entry>>();
  private readonly fetchEnds = new Topics();
  private bytes = 0;

  constructor(
    private readonly folder: string,
    private readonly limitBytes: number,
    private readonly source: FileSource,
    private readonly background: Background,
  ) {}

  /** Removes an earlier run's copies. Running containers keep theirs, which are hard links. */
  async sweep(): Promise<void> {
    for (const name of await readdir(this.folder)) this.remove(join(this.folder, name));
  }

  /** Call `release` afterwards, however it ends. It writes nothing more once it has ended. */
  async localize(
    owner: Owner,
    resources: readonly LocalResource[],
    workFolder: string,
    signal: AbortSignal,
  ): Promise<void> {
    const failed = new AbortController();
    const either = AbortSignal.any([signal, failed.signal]);
    const queue = resources.values();
    const work = async (): Promise<void> => {
      for (const resource of queue) {
        if (either.aborted) return;
        await this.place(owner, resource, workFolder, either).catch((error: unknown) => {
          const cause = describeSystemError(error).replace(/\.$/, '');
          const message = `Cannot fetch the file ${quote(resource.name)}: ${cause}.`;
          failed.abort(new HeddleError('BAD_FILE', message, { cause: error }));
        });
      }
    };
    await Promise.all(Array.from({ length: FILES_AT_ONCE }, work));
    if (signal.aborted) throw cancelled();
    failed.signal.throwIfAborted();
  }

  /** Ends the downloads that no other container waits for, and lets its copies be evicted. */
  release(containerId: string): void {
    for (const entry of this.heldByContainer.get(containerId) ?? []) {
      entry.holders.delete(containerId);
      if (entry.holders.size > 0) continue;
      entry.fetch?.controller.abort();
      this.entries.delete(entry.key);
      if (entry.copy) this.entries.set(entry.key, entry);
    }
    this.heldByContainer.delete(containerId);
    this.evict();
  }

  /** Ends every download. */
  close(): void {
    for (const entry of this.entries.values()) entry.fetch?.controller.abort();
  }

  private async place(
    owner: Owner,
    resource: LocalResource,
    workFolder: string,
    signal: AbortSignal,
  ): Promise<void> {
    const entry = this.hold(owner, resource);
    const destination = join(workFolder, resource.name);
    for (;;) {
      const copy = await this.obtain(entry, owner, resource, signal);
      const listing = await listTree(copy.path).catch(() => []);
      if (fingerprintOf(listing) !== copy.fingerprint) {
        if (entry.copy === copy) this.discard(entry);
        continue;
      }
      try {
        await linkTree(copy.path, listing, destination);
        return;
      } catch (error) {
        // Unless another container found the copy spoilt, and had it removed, meanwhile.
        if (entry.copy === copy) throw error;
        await removeTree(destination);
      }
    }
  }

  private hold({ containerId, user }: Owner, resource: LocalResource): Entry {
    const form = resource.type === 'ARCHIVE' ? 'archive' : resource.executable ? 'program' : 'file';
    const key = `${resource.url} ${form} ${user}`;
    const entry = this.entries.get(key) ?? { key, holders: new Set() };
    this.entries.set(key, entry);
    entry.holders.add(containerId);
    const held = this.heldByContainer.get(containerId) ?? new Set();
    this.heldByContainer.set(containerId, held.add(entry));
    return entry;
  }

  private async obtain(
    entry: Entry,
    { applicationId }: Owner,
    resource: LocalResource,
    signal: AbortSignal,
  ): Promise<Copy> {
    let awaited: Fetch | undefined;
    for await (const _ of this.fetchEnds.follow(entry.key, signal)) {
      if (entry.copy) return entry.copy;
      // Another application's failure may be its own: it has ended, or never uploaded the file.
      if (awaited?.failure && awaited.applicationId === applicationId) throw awaited.failure.error;
      if (!entry.fetch) {
        entry.fetch = { applicationId, controller: new AbortController() };
        this.background.add('fetch a file', this.fill(entry, entry.fetch, resource));
      }
      awaited = entry.fetch;
    }
    throw cancelled();
  }

  /** Belongs to no container, so that killing the one that began it strands no other. */
  private async fill(entry: Entry, fetch: Fetch, resource: LocalResource): Promise<void> {
    const { signal } = fetch.controller;
    const request = { applicationId: fetch.applicationId, url: resource.url };
    const path = join(this.folder, randomUUID());
    const packed = `${path}.packed`;
    try {
      if (resource.type === 'ARCHIVE') {
        await download(this.source, request, { path: packed, mode: 0o600 }, signal);
        await unpack(packed, path, signal);
        await rm(packed);
      } else {
        const mode = resource.executable ? 0o700 : 0o600;
        await download(this.source, request, { path, mode }, signal);
      }
      await makeReadOnly(path, await listTree(path));
      const listing = await listTree(path);
      signal.throwIfAborted();
      const bytes = listing.reduce((sum, { stats }) => sum + stats.size + OVERHEAD_BYTES, 0);
      entry.copy = { path, bytes, fingerprint: fingerprintOf(listing) };
      this.bytes += bytes;
      this.evict();
    } catch (error) {
      fetch.failure = { error };
      this.remove(packed);
      this.remove(path);
    }
    entry.fetch = undefined;
    this.fetchEnds.ring(entry.key);
  }

  private evict(): void {
    for (const entry of this.entries.values()) {
      if (this.bytes <= this.limitBytes) return;
      if (entry.holders.size > 0) continue;
      this.discard(entry);
      this.entries.delete(entry.key);
    }
  }

  private discard(entry: Entry): void {
    if (!entry.copy) return;
    this.bytes -= entry.copy.bytes;
    this.remove(entry.copy.path);
    entry.copy = undefined;
  }

  private remove(path: string): void {
    this.background.add('remove a cached file', removeTree(path));
  }
}
