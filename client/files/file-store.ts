import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename, parse, resolve } from 'node:path';
import { cancelled } from '../../lib/async';
import { HeddleError } from '../../lib/errors';
import { urlOfDigest } from '../../lib/file-url';
import { checkLimit, LIMITS } from '../../lib/limits';
import type { LocalResource } from '../../lib/protocol/launch-context';
import type { Stub } from '../../lib/rpc/connection';
import type { CallOptions } from '../options';
import type { Link } from '../rpc/link';
import { FileServiceDefinition } from '../rpc/services';
import { bundleModule } from './bundle';
import { HashMemo } from './hash-memo';
import { changed, fileChunks, notAFile, unreadable } from './local-file';

export interface UploadOptions extends CallOptions {
  /** Where it appears in a container's work folder. Default: its own name. */
  readonly name?: string | undefined;
}

export interface UploadPathOptions extends UploadOptions {
  /** The file is a zip, jar, tar or tar.gz, to be unpacked into a folder. Default: false. */
  readonly unpack?: boolean | undefined;
}

export interface DownloadOptions extends CallOptions {
  /**
   * The file is looked for among this application's uploads, then among its user's. A user must
   * name one. Default: the application that the caller is part of.
   */
  readonly applicationId?: string | undefined;
  /** In bytes. Default: 0. */
  readonly offset?: number | undefined;
}

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Content that can be read more than once: to hash it, and for each try at sending it. */
interface Source {
  readonly what: string;
  readonly open: () => Chunks;
}

function statOf(path: string): Promise<Stats> {
  return stat(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
}

async function urlOf(source: Source, signal: AbortSignal | undefined): Promise<string> {
  const hash = createHash('sha256');
  let size = 0;
  for await (const chunk of source.open()) {
    if (signal?.aborted) throw cancelled();
    checkLimit(`The size in bytes of ${source.what}`, (size += chunk.length), LIMITS.uploadBytes);
    hash.update(chunk);
  }
  return urlOfDigest(hash.digest('hex'));
}

/** Messages of `chunkBytes` each, however the source is cut. The first names the file. */
async function* messagesOf(
  source: Source,
  url: string,
): AsyncGenerator<{ url: string; data: Uint8Array }> {
  const hash = createHash('sha256');
  let name = url;
  let pieces: Uint8Array[] = [];
  let room: number = LIMITS.chunkBytes;
  for await (let chunk of source.open()) {
    hash.update(chunk);
    while (chunk.length > room) {
      yield { url: name, data: Buffer.concat([...pieces, chunk.subarray(0, room)]) };
      chunk = chunk.subarray(room);
      [name, pieces, room] = ['', [], LIMITS.chunkBytes];
    }
    pieces.push(chunk);
    room -= chunk.length;
  }
  if (urlOfDigest(hash.digest('hex')) !== url) throw changed(source.what);
  yield { url: name, data: Buffer.concat(pieces) };
}

/** The cluster's files. They are named by content, so what is already there is not sent again. */
export class FileStore {
  private readonly link: Link;
  private readonly applicationId: string;
  private readonly service: Stub<typeof FileServiceDefinition>;

  /** @internal */
  constructor(link: Link, applicationId: string) {
    this.link = link;
    this.applicationId = applicationId;
    this.service = link.stub(FileServiceDefinition);
  }

  /** Returns the URL, `heddle:sha256:HEX`. Text is stored as UTF-8. */
  uploadBytes(content: Uint8Array | string, { signal }: CallOptions = {}): Promise<string> {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    return this.store({ what: 'the content', open: () => [bytes] }, signal);
  }

  /**
   * Uploads a file, which keeps its executable bit, or a folder, which keeps its modes and
   * symbolic links. The result goes in a launch context's `localResources`.
   */
  async upload(path: string, options: UploadPathOptions = {}): Promise<LocalResource> {
    const { name = basename(resolve(path)), unpack = false, signal } = options;
    const stats = await statOf(path);
    if (stats.isDirectory()) {
      const { folderArchive } = await import('./folder-archive');
      const url = await this.store({ what: path, open: () => folderArchive(path) }, signal);
      return { name, url, type: 'ARCHIVE' };
    }
    if (!stats.isFile()) throw notAFile(path);
    checkLimit(`The size in bytes of ${path}`, stats.size, LIMITS.uploadBytes);
    const url = await this.storeFile(path, signal);
    if (unpack) return { name, url, type: 'ARCHIVE' };
    return { name, url, type: 'FILE', executable: (stats.mode & 0o100) !== 0 };
  }

  /**
   * Uploads a JavaScript or TypeScript program as one ES module that holds all that it imports,
   * `heddle` included, so that it runs on a node with nothing installed. Its default name ends in
   * `.mjs`; start it with `nodeCommand(resource.name)`.
   */
  async uploadModule(path: string, options: UploadOptions = {}): Promise<LocalResource> {
    if (!(await statOf(path)).isFile()) {
      throw new HeddleError('BAD_FILE', `${path} is not a JavaScript or TypeScript file.`);
    }
    const url = await this.uploadBytes(await bundleModule(path), options);
    return { name: options.name ?? `${parse(path).name}.mjs`, url, type: 'FILE' };
  }

  /** Whether one of the caller's own uploads is still there. Asking counts as using it. */
  async has(url: string, { signal }: CallOptions = {}): Promise<boolean> {
    return (await this.link.call((call) => this.service.statFile({ url }, call), signal)).exists;
  }

  /** A file's bytes. After an outage it goes on where it was. */
  async *download(url: string, options: DownloadOptions = {}): AsyncGenerator<Uint8Array, void> {
    const { applicationId = this.applicationId, signal } = options;
    if (applicationId === '') {
      throw new HeddleError('INVALID_REQUEST', 'Name the applicationId that the file belongs to.');
    }
    let offset = options.offset ?? 0;
    const messages = this.link.follow(
      (call) => this.service.downloadFile({ applicationId, url, offset }, call),
      signal,
    );
    for await (const { data } of messages) {
      offset += data.length;
      yield data;
    }
  }

  private async storeFile(path: string, signal: AbortSignal | undefined): Promise<string> {
    const source = { what: path, open: () => fileChunks(path) };
    // A container's files are new each time, and it should leave nothing in its user's home.
    const memo = this.applicationId === '' ? await HashMemo.of(path) : undefined;
    const known = await memo?.recall();
    if (known !== undefined && (await this.has(known, { signal }))) return known;
    const url = await this.store(source, signal);
    await memo?.remember(url);
    return url;
  }

  private async store(source: Source, signal: AbortSignal | undefined): Promise<string> {
    const url = await urlOf(source, signal);
    if (await this.has(url, { signal })) return url;
    await this.link.call((call) => this.service.uploadFile(messagesOf(source, url), call), signal);
    return url;
  }
}
