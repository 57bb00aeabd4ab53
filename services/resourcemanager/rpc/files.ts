import { HeddleError } from '../../../lib/errors';
import { applicationOfAttempt } from '../../../lib/ids';
import { checkWhole } from '../../../lib/limits';
import { FileServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/files';
import { type Route, routes } from '../../../lib/rpc/service';
import type { Reader } from '../core/access';
import type { FileStore, Owner } from '../files/file-store';
import type { CoreHost } from '../host';
import type { UploadQuota } from '../limits/upload-quota';

type Uploader = Exclude<Reader, { kind: 'node' }>;

export function uploadRoutes(
  host: CoreHost,
  files: FileStore,
  quota: UploadQuota,
  accepts: readonly Uploader['kind'][],
): Route[] {
  const ownerOf = (identity: Uploader): Owner => {
    if ('user' in identity) return { user: identity.user };
    const applicationId = applicationOfAttempt(identity.attemptId);
    host.run((core) => core.checkReader(identity, applicationId));
    return { applicationId };
  };

  return routes(FileServiceDefinition, accepts, {
    async statFile({ url }, { identity }) {
      const size = await files.sizeOf(ownerOf(identity), url);
      return { exists: size !== undefined, size: size ?? 0 };
    },

    async uploadFile(requests, { identity }) {
      const owner = ownerOf(identity);
      const messages = requests[Symbol.asyncIterator]();
      const first = await messages.next();
      if (first.done)
        throw new HeddleError(
          'INVALID_REQUEST',
          'An upload needs at least one message, with its url.',
        );
      async function* chunks(): AsyncGenerator<Uint8Array> {
        for (let next = first; !next.done; next = await messages.next()) yield next.value.data;
        // Its attempt may have ended while the file was on its way.
        ownerOf(identity);
      }
      return { size: await quota.write(owner, first.value.url, chunks()) };
    },
  });
}

export function downloadRoutes(
  host: CoreHost,
  files: FileStore,
  accepts: readonly Reader['kind'][],
): Route[] {
  return routes(FileServiceDefinition, accepts, {
    async downloadFile({ applicationId, url, offset }, { identity, send }) {
      const { user, seesUploads } = host.run((core) => core.checkReader(identity, applicationId));
      for (const owner of [{ applicationId }, ...(seesUploads ? [{ user }] : [])]) {
        const size = await files.sizeOf(owner, url);
        if (size === undefined) continue;
        checkWhole('The offset', offset, size);
        for await (const data of files.read(owner, url, offset)) await send({ data });
        return;
      }
      throw new HeddleError(
        'NOT_FOUND',
        seesUploads
          ? `Neither ${applicationId} nor its user has uploaded ${url}.`
          : `${applicationId} has not kept ${url}, and what ${user} uploaded is theirs alone.`,
      );
    },
  });
}
