/** `node:net`, for the probe with which a client looks for the leader. */
import { EventEmitter } from 'node:events';
import { type Address, formatAddress } from '../../lib/address';
import { here } from '../world/world';

export { BlockList, isIP, isIPv4, isIPv6 } from 'node:net';

class Socket extends EventEmitter {
  destroy(error?: Error): void {
    if (error && this.listenerCount('error') > 0) this.emit('error', error);
  }
}

export function connect(options: Address & { readonly timeout: number }): Socket {
  const { world, process } = here();
  const { network } = world;
  const socket = new Socket();
  const machine = network.machines.get(options.host);
  if (!machine || !network.reaches(process.machine, machine)) {
    world.after(options.timeout, process, () => socket.emit('timeout'));
    return socket;
  }
  world.after(world.dice.between(1, 6), process, () => {
    if (network.ports.has(formatAddress(options))) socket.emit('connect');
    else socket.destroy(new Error('ECONNREFUSED'));
  });
  return socket;
}
