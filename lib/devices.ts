/** Resources whose units have ids, such as GPUs, and the variables that name a container's own. */
import { HeddleError, quote } from './errors';
import { checkLimit, LIMITS } from './limits';
import { checkResource, NO_RESOURCE } from './resources';

/** Ids by resource name. A name with no ids still hides that kind of device from containers. */
export type Devices = Readonly<Record<string, readonly string[]>>;

const DEVICE_ID = /^[\w./:@+-]{1,100}$/;

export function deviceVariable(name: string): string {
  if (name === 'gpu') return 'CUDA_VISIBLE_DEVICES';
  return `HEDDLE_${name.toUpperCase().replace(/\W/g, '_')}_VISIBLE_DEVICES`;
}

export function isDeviceVariable(variable: string): boolean {
  return /^(CUDA|HEDDLE_\w+)_VISIBLE_DEVICES$/.test(variable);
}

export function countDevices(devices: Devices): Record<string, number> {
  return Object.fromEntries(Object.entries(devices).map(([name, ids]) => [name, ids.length]));
}

function invalid(message: string): HeddleError {
  return new HeddleError('INVALID_REQUEST', message);
}

export function checkDevices(devices: Devices): void {
  checkResource({ ...NO_RESOURCE, ...countDevices(devices) });
  const variables = new Set<string>();
  for (const [name, ids] of Object.entries(devices)) {
    if (/^(memory(-?mb)?|vcores)$/i.test(name)) throw invalid(`${quote(name)} is not a device.`);
    const variable = deviceVariable(name);
    if (variables.has(variable)) throw invalid(`Two kinds of device would both set ${variable}.`);
    variables.add(variable);
    checkLimit(`The number of ${name} devices`, ids.length, LIMITS.devices);
    for (const [index, id] of ids.entries()) {
      if (!DEVICE_ID.test(id)) {
        throw invalid(`${quote(id)} is not a device id: use 1 to 100 letters, digits and _./:@+-`);
      }
      if (ids.indexOf(id) < index) throw invalid(`The ${name} ${quote(id)} is given twice.`);
    }
  }
}

/** Reads `gpu=0,1,fpga=a`: each `name=` begins a list. */
export function parseDevices(text: string): Devices {
  const devices = new Map<string, string[]>();
  let ids: string[] | undefined;
  for (const item of text.split(',')) {
    const [, name, id = ''] = /^(?:([^=]*)=)?(.*)$/s.exec(item) ?? [];
    if (name !== undefined) {
      ids = devices.get(name.trim()) ?? [];
      devices.set(name.trim(), ids);
    }
    if (!ids) throw invalid(`${quote(text)} is not a name and its ids, like gpu=0,1.`);
    if (name === undefined || id.trim() !== '') ids.push(id.trim());
  }
  const parsed = Object.fromEntries(devices);
  checkDevices(parsed);
  return parsed;
}

export function formatDevices(devices: Devices): string {
  return Object.entries(devices)
    .map(([name, ids]) => `${name}=${ids.join(',')}`)
    .join(',');
}
