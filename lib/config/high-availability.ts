/** The settings that give a ResourceManager standbys. */
import { formatAddress, parseAddress } from '../address';
import { HeddleError, quote } from '../errors';
import { pause } from './node-values';
import { HOST, PATH, SWITCH, TEXT, type ValueType } from './values';

const MOST_ENTRIES = 9;
const ETCD_PORT = 2379;
/** With its default timers, etcd grants no shorter lease. */
const SHORTEST_LEASE_MS = 2000;

export interface Place {
  readonly host: string;
  readonly port: number | undefined;
}

function invalid(message: string): HeddleError {
  return new HeddleError('INVALID_REQUEST', message);
}

function parsePlace(text: string): Place {
  if (!/^(\[.*\]|[^:]*):[^:]*$/.test(text)) return { host: HOST.parse(text, ''), port: undefined };
  const { host, port } = parseAddress(text);
  return { host: HOST.parse(host, ''), port };
}

function parseList<Entry>(text: string, parse: (entry: string) => Entry): Entry[] {
  const entries = text.split(',').map((entry) => parse(entry.trim()));
  if (entries.length <= MOST_ENTRIES) return entries;
  throw invalid(`There are ${entries.length} entries, above the limit of ${MOST_ENTRIES}.`);
}

function parseEndpoint(text: string): string {
  // Not quoted, since it would be a password.
  if (text.includes('@')) throw invalid('A URL may not hold a login. See etcd-user.');
  const [, scheme, rest] = /^(https?):\/\/([^/]+)\/?$/i.exec(text) ?? [];
  if (scheme === undefined || rest === undefined) {
    throw invalid(`${quote(text)} is not a URL like https://etcd-1:2379.`);
  }
  const { host, port = ETCD_PORT } = parsePlace(rest);
  return `${scheme.toLowerCase()}://${formatAddress({ host, port })}`;
}

const ENDPOINTS: ValueType<readonly string[]> = {
  name: 'urls',
  parse(text) {
    const endpoints = parseList(text, parseEndpoint);
    if (new Set(endpoints.map((url) => url.startsWith('https:'))).size === 1) return endpoints;
    throw invalid(`${quote(text)} mixes http and https.`);
  },
};

const PLACES: ValueType<readonly Place[]> = {
  name: 'hosts',
  parse: (text) => parseList(text, parsePlace),
};

const PREFIX: ValueType<string> = {
  name: 'prefix',
  parse(text) {
    if (/^[\w./-]{1,200}$/.test(text)) return text.endsWith('/') ? text : `${text}/`;
    throw invalid(`${quote(text)} is not a prefix of letters, digits and "_./-".`);
  },
};

const LEASE: ValueType<number> = {
  name: 'duration',
  parse(text, folder) {
    const milliseconds = pause(SHORTEST_LEASE_MS).parse(text, folder);
    if (milliseconds % 1000 === 0 && milliseconds <= 3_600_000) return milliseconds;
    throw invalid(`${quote(text)} is not a whole number of seconds, up to an hour.`);
  },
};

export const HIGH_AVAILABILITY = {
  etcd: {
    type: ENDPOINTS,
    whenUnset: 'a single ResourceManager',
    description:
      "etcd's client URLs, with commas between; it holds the state and elects the leader",
  },
  resourcemanagers: {
    type: PLACES,
    description:
      "with etcd: every ResourceManager's host, or host:client-port, with commas between",
  },
  'shared-dir': {
    type: PATH,
    description: 'with etcd: the folder for uploads, journals and logs, which all of them mount',
  },
  'etcd-lease': {
    type: LEASE,
    default: '3s',
    description: 'a leader that is silent for this long is replaced',
  },
  'etcd-prefix': { type: PREFIX, default: '/heddle/', description: "begins this cluster's keys" },
  'etcd-ca': {
    type: PATH,
    whenUnset: "the system's",
    description: "the CA behind etcd's certificates",
  },
  'etcd-cert': { type: PATH, description: 'a certificate to show to etcd' },
  'etcd-key': { type: PATH, description: "that certificate's key" },
  'etcd-user': { type: TEXT, description: 'the user to log in to etcd as' },
  'etcd-password-file': { type: PATH, description: "a file with that user's password" },
  'etcd-insecure': {
    type: SWITCH,
    default: 'false',
    description:
      "allow http to an etcd on another machine, although it holds the cluster's secrets",
  },
  'etcd-compaction': {
    type: pause(0),
    default: '5m',
    description: "how often the leader compacts all of etcd's history; 0 means never",
  },
} as const;
