/** Makes messages and log fields short enough to read in a trace. */

const LEFT_OUT =
  /token|secret|key|launchContext|ContainerSpec|headroom|Capability|Addresses|clientFile/i;

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return value === undefined || value === '' || value === false;
}

export function describeMessage(value: unknown): string {
  if (value instanceof Uint8Array) return Buffer.from(value).toString().trim();
  if (value instanceof Error) return value.message;
  if (Array.isArray(value)) return `[${value.map(describeMessage).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return String(value);
  const fields = Object.entries(value)
    .filter(([name, field]) => name !== '$case' && !isEmpty(field) && !LEFT_OUT.test(name))
    .map(([name, field]) => `${name}=${describeMessage(field)}`);
  return `{${fields.join(' ')}}`;
}

/** Keeps the last digits of an id's timestamp, which are enough to tell two apart. */
export function shortenIds(text: string): string {
  return text.replace(/\b(container_e\d+|application|appattempt)_\d{8}(\d{5})_0*/g, '$1_$2_');
}
