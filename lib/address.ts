import { HeddleError, quote } from './errors';

export interface Address {
  readonly host: string;
  readonly port: number;
}

const ADDRESS = /^(?:\[([0-9A-Fa-f:.]{2,45})\]|([A-Za-z0-9_][\w.-]{0,252})):(\d{1,5})$/;

/** Reads `host:port` or `[ipv6]:port`, which is also the form of a node id. */
export function parseAddress(text: string): Address {
  const match = ADDRESS.exec(text);
  const host = match?.[1] ?? match?.[2];
  const port = Number(match?.[3]);
  if (host === undefined || port < 1 || port > 65535) {
    throw new HeddleError('INVALID_REQUEST', `${quote(text)} is not an address like host:8032.`);
  }
  return { host, port };
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || /^127(\.\d{1,3}){3}$/.test(host);
}

/** Whether listening on `host` means every interface, so that it names no machine. */
export function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || host === '::';
}

/** A listener on `::` shows an IPv4 peer as `::ffff:10.0.0.5`. A port may follow. */
export function withoutIpv4Mapping(peer: string): string {
  return peer.replace(/^::ffff:(?=\d+\.)/, '');
}
