/** `s3:` URLs. The SDK is told everything, so that it looks for nothing on this machine or near it. */
import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import type { Readable } from 'node:stream';
import type { S3Access } from '../../../../lib/protocol/local-resource';
import type { AddressGuard } from './addresses';
import { cannotFetch, type Opened, type OpenOptions } from './source';

export async function openS3(
  { bucket, key }: { readonly bucket: string; readonly key: string },
  access: S3Access | undefined,
  guard: AddressGuard,
  { knownVersion, signal }: OpenOptions,
): Promise<Opened> {
  if (!access) {
    throw cannotFetch(
      'this node has no access to S3. Ask your admin to set s3-key-file, or use a presigned https: URL',
    );
  }
  const { endpoint, region, accessKeyId, secretAccessKey, sessionToken } = access;
  if (endpoint) guard.checkLiteral(new URL(endpoint));
  // Its notice about later releases of Node.js would land, as plain text, in a log of JSON lines.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const { GetObjectCommand, S3Client, S3ServiceException } = await import('@aws-sdk/client-s3');
  signal.throwIfAborted();
  const { lookup } = guard;
  const client = new S3Client({
    region: region || 'us-east-1',
    ...(endpoint ? { endpoint, forcePathStyle: true } : {}),
    credentials: { accessKeyId, secretAccessKey, sessionToken },
    // Left to the environment, this may be 'auto', which asks the metadata service.
    defaultsMode: 'standard',
    ignoreConfiguredEndpointUrls: true,
    authSchemePreference: ['sigv4'],
    requestHandler: {
      httpAgent: new HttpAgent({ lookup }),
      httpsAgent: new HttpsAgent({ lookup }),
    },
  });
  signal.addEventListener('abort', () => client.destroy());
  try {
    const command = new GetObjectCommand({ Bucket: bucket, Key: key, IfNoneMatch: knownVersion });
    const { ETag, ContentLength, Body } = await client.send(command, { abortSignal: signal });
    // It fails when it is dropped unread.
    const chunks = (Body as Readable).on('error', () => undefined);
    return { version: ETag, size: ContentLength, chunks };
  } catch (error) {
    const status = (error as Partial<InstanceType<typeof S3ServiceException>>).$metadata
      ?.httpStatusCode;
    if (status === undefined) throw error;
    if (status === 304 && knownVersion !== undefined) return 'unchanged';
    // The code alone: the store's own text may repeat the key id or the signature.
    const code = error instanceof S3ServiceException ? /^\w{1,64}$/.exec(error.name)?.[0] : '';
    throw cannotFetch(`the store answered ${status} ${code ?? ''}`.trim());
  }
}
