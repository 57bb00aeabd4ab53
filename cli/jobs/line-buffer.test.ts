import fc from 'fast-check';
import { LineBuffer, LONGEST_LINE_BYTES } from './line-buffer';

test('however a stream is cut, only whole lines leave, and every byte does', () => {
  const piece = fc
    .array(fc.constantFrom(0x0a, 0x0d, 0x61, 0xff))
    .map((bytes) => Buffer.from(bytes));
  const property = fc.property(fc.array(piece), (pieces) => {
    const buffer = new LineBuffer();
    const written = [...pieces.map((bytes) => buffer.add(bytes)), buffer.end()];
    for (const lines of written) expect(lines.at(-1) ?? 0x0a).toBe(0x0a);
    const whole = Buffer.concat(pieces).toString('latin1');
    expect(Buffer.concat(written).toString('latin1')).toBe(whole.replace(/([^\n])$/, '$1\n'));
  });
  fc.assert(property, { seed: 1 });
});

test('a line that never ends is broken', () => {
  const buffer = new LineBuffer();
  expect(buffer.add(Buffer.alloc(LONGEST_LINE_BYTES, 'a'))).toHaveLength(0);
  expect(buffer.add(Buffer.from('b')).subarray(-3).toString()).toBe('ab\n');
  expect(buffer.end()).toHaveLength(0);
});
