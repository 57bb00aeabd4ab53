/** The files that go to one task or come back from it. */
import { HeddleError } from '../../../lib/errors';

export interface StoredFile {
  /** Its path inside the task's folder. */
  readonly name: string;
  /** `heddle:sha256:HEX`. */
  readonly url: string;
  readonly size: number;
  readonly executable: boolean;
}

export function isInnerPath(name: string): boolean {
  return !name.includes('\0') && !name.split('/').some((part) => ['', '.', '..'].includes(part));
}

/** The list that a journal entry's `kept` holds, which is a stored format. */
export function encodeFileList(files: readonly StoredFile[]): Buffer {
  return Buffer.from(JSON.stringify(files));
}

function isStoredFile(value: unknown): value is StoredFile {
  const { name, url, size } = { ...(value as Partial<Record<keyof StoredFile, unknown>>) };
  return typeof name === 'string' && typeof url === 'string' && typeof size === 'number';
}

export function decodeFileList(bytes: Buffer): StoredFile[] {
  try {
    const list: unknown = JSON.parse(bytes.toString());
    if (Array.isArray(list) && list.every(isStoredFile)) return list;
  } catch {
    // It is refused below, like any other list that makes no sense.
  }
  throw new HeddleError('BAD_FILE', "The application's journal holds a damaged list of files.");
}
