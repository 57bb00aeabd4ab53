/** Archives made byte by byte, since no tool would make the bad ones. */
import { crc32, deflateRawSync } from 'node:zlib';
import { Header } from 'tar';

export type Member = {
  path: string;
  content?: string;
  mode?: number;
  link?: string;
  hardLink?: string;
};

export function tarOf(...members: Member[]): Buffer {
  const blocks = members.flatMap(({ path, content = '', mode = 0o644, link, hardLink }) => {
    const plain = path.endsWith('/') ? 'Directory' : 'File';
    const type = link ? 'SymbolicLink' : hardLink ? 'Link' : plain;
    const size = content.length;
    const header = new Header({ path, type, mode, size, linkpath: link ?? hardLink });
    header.encode();
    return [header.block!, Buffer.from(content), Buffer.alloc(-size & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

function littleEndian(...fields: [bytes: number, value: number][]): Buffer {
  return Buffer.concat(
    fields.map(([bytes, value]) => {
      const field = Buffer.alloc(bytes);
      field.writeUIntLE(value, 0, bytes);
      return field;
    }),
  );
}

/** `size` and `checksum` replace the true ones. */
export function zipOf(...members: (Member & { size?: number; checksum?: number })[]): Buffer {
  let [body, directory] = [Buffer.alloc(0), Buffer.alloc(0)];
  for (const { path, link, content = link ?? '', mode = 0o644, size, checksum } of members) {
    const [name, packed] = [Buffer.from(path), deflateRawSync(content)];
    const kind = link ? 0o120000 : path.endsWith('/') ? 0o040000 : 0o100000;
    // prettier-ignore
    const shared = littleEndian(
      [2, 20], [2, 0], [2, 8], [2, 0], [2, 0x2821], [4, checksum ?? crc32(content)],
      [4, packed.length], [4, size ?? Buffer.byteLength(content)], [2, name.length], [2, 0],
    );
    const place = littleEndian([6, 0], [2, 0], [2, kind | mode], [4, body.length]);
    directory = Buffer.concat([directory, Buffer.from('PK\x01\x02\x14\x03'), shared, place, name]);
    body = Buffer.concat([body, Buffer.from('PK\x03\x04'), shared, name, packed]);
  }
  const count = members.length;
  const end = littleEndian(
    [4, 0],
    [2, count],
    [2, count],
    [4, directory.length],
    [4, body.length],
    [2, 0],
  );
  return Buffer.concat([body, directory, Buffer.from('PK\x05\x06'), end]);
}
