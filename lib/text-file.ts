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

function encodingOf(bytes: Uint8Array): string {
  const start = Buffer.from(bytes.subarray(0, 200));
  const mark = start.toString('hex', 0, 2);
  if (mark === 'fffe' || mark === '3c00') return 'utf-16le';
  if (mark === 'feff' || mark === '003c') return 'utf-16be';
  const declared = /^<\?xml\s[^>]*encoding\s*=\s*["']([\w.-]+)/.exec(start.toString('latin1'))?.[1];
  // A declaration that could be read a byte at a time is not in UTF-16, whatever it says.
  return declared === undefined || /^(utf|unicode|ucs)/i.test(declared) ? 'utf-8' : declared;
}

function decoderFor(encoding: string, name: string): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw new HeddleError(
      'BAD_FILE',
      `${name}, line 1: The encoding ${encoding} is not known. Save the file as UTF-8.`,
    );
  }
}

/**
 * UTF-8, the UTF-16 with a byte order mark that Windows tools write, or the encoding that XML
 * declares. The mark is dropped.
 */
export function decodeText(bytes: Uint8Array, name: string): string {
  const encoding = encodingOf(bytes);
  const decoder = decoderFor(encoding, name);
  try {
    return decoder.decode(bytes);
  } catch {
    const lenient = new TextDecoder(encoding).decode(bytes);
    const line = lenient.slice(0, lenient.indexOf('\ufffd')).split('\n').length;
    throw new HeddleError(
      'BAD_FILE',
      `${name}, line ${line}, is not ${encoding.toUpperCase()} text. Save the file as UTF-8.`,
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
