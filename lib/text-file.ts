import { createReadStream } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import { errorCode, HeddleError, messageOf } from './errors';

/** A system error in words, without Node's code, call and path around them. */
export function describeSystemError(error: unknown): string {
  const code = errorCode(error);
  if (code === 'EISDIR') return 'it is a folder';
  for (const [name, description] of getSystemErrorMap().values()) {
    if (name === code) return description;
  }
  return messageOf(error);
}

/** UTF-8, or the UTF-16 with a byte order mark that Windows tools write. The mark is dropped. */
export function decodeText(bytes: Uint8Array, name: string): string {
  const mark = Buffer.from(bytes.subarray(0, 2)).toString('hex');
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lenient = new TextDecoder(encoding).decode(bytes);
    const line = lenient.slice(0, lenient.indexOf('\ufffd')).split('\n').length;
    throw new HeddleError(
      'BAD_FILE',
      `${name}, line ${line}, is not UTF-8 text. Save the file as UTF-8.`,
    );
  }
}

/** Reads a file that a person wrote, or a pipe. Every failure is a BAD_FILE that names it. */
export function readTextFile(path: string, limitBytes: number): Promise<string> {
  return readText(createReadStream(path), path, limitBytes);
}

/** The same for a stream that is open already, such as stdin. */
export async function readText(
  source: AsyncIterable<Buffer>,
  name: string,
  limitBytes: number,
): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      size += chunk.length;
      if (size > limitBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new HeddleError('BAD_FILE', `Cannot read ${name}: ${describeSystemError(error)}.`, {
      cause: error,
    });
  }
  if (size > limitBytes)
    throw new HeddleError('BAD_FILE', `${name} is larger than the limit of ${limitBytes} bytes.`);
  return decodeText(Buffer.concat(chunks), name);
}
