import { HeddleError, messageOf } from '../../lib/errors';
import { checkS3Access, type S3Access } from '../../lib/protocol/local-resource';
import { readTextFile } from '../../lib/text-file';
import type { NodeManagerValues } from './settings';

const LARGEST_KEY_FILE_BYTES = 64 * 1024;

export async function s3AccessOf(
  values: Pick<NodeManagerValues, 's3-endpoint' | 's3-region' | 's3-key-file'>,
): Promise<S3Access | undefined> {
  const { 's3-endpoint': endpoint, 's3-region': region, 's3-key-file': file } = values;
  if (file === undefined) {
    if (endpoint === undefined && region === undefined) return undefined;
    throw new HeddleError('CANNOT_START', 's3-endpoint and s3-region need s3-key-file.');
  }
  const text = await readTextFile(file, LARGEST_KEY_FILE_BYTES);
  const [, accessKeyId, secretAccessKey] = /^\s*(\S+)\s+(\S+)\s*$/.exec(text) ?? [];
  if (accessKeyId === undefined || secretAccessKey === undefined) {
    throw new HeddleError('BAD_FILE', `${file} must hold two lines: a key id and its secret key.`);
  }
  const access = { endpoint, region, accessKeyId, secretAccessKey };
  try {
    checkS3Access(access, "The node's S3 access");
  } catch (error) {
    throw new HeddleError('CANNOT_START', `${messageOf(error)} See s3-endpoint and s3-region.`);
  }
  return access;
}
