/** Finds the rack of a node that names none, from a table or a script. */
import { lookup, lookupService } from 'node:dns/promises';
import { once } from 'node:events';
import { stat } from 'node:fs/promises';
import { isIP } from 'node:net';
import { readTopologyTable } from '../../hadoop';
import { SerialQueues } from '../../lib/async';
import type { Warn } from '../../lib/config/section';
import { HeddleError, messageOf } from '../../lib/errors';
import { DEFAULT_RACK } from '../../lib/protocol/nodes';
import { readConfigText } from './files';
import { runTopologyScript } from './topology-script';

/** For all that one answer takes. A node waits for it, and must not give up first. */
const PATIENCE_MS = 5000;
const SCRIPTS_AT_ONCE = 8;
const MOST_CACHED = 50_000;

/** Never fails: undefined stands for the default rack. */
export type RackResolver = (host: string) => Promise<string | undefined>;

/** A name's addresses, or an address's name. None if the resolver fails or is slow. */
export async function aliasesOf(host: string, signal: AbortSignal): Promise<string[]> {
  const found = isIP(host)
    ? lookupService(host, 0).then(({ hostname }) => [hostname.toLowerCase()])
    : lookup(host, { all: true, order: 'ipv4first' }).then((all) =>
        all.map((each) => each.address),
      );
  return Promise.race([found.catch(() => []), once(signal, 'abort').then(() => [])]);
}

/** The table is read again when it has changed, so adding a node needs no restart. */
export async function tableResolver(path: string, warn: Warn): Promise<RackResolver> {
  const versionOf = (): Promise<string> =>
    stat(path).then(
      ({ mtimeMs, size, ino }) => `${mtimeMs} ${size} ${ino}`,
      () => 'missing',
    );
  const read = async (): Promise<ReadonlyMap<string, string>> => {
    const { racks, warnings } = readTopologyTable(await readConfigText(path));
    for (const warning of warnings) warn(warning);
    return racks;
  };
  let version = await versionOf();
  let table = Promise.resolve(await read());
  return async (host) => {
    const present = await versionOf();
    if (present !== version) {
      const earlier = table;
      version = present;
      table = read().catch((error: unknown) => {
        warn(`${messageOf(error)} The topology table stays as it was.`);
        return earlier;
      });
    }
    const racks = await table;
    const name = host.toLowerCase();
    if (racks.has(name)) return racks.get(name);
    const aliases = await aliasesOf(name, AbortSignal.timeout(PATIENCE_MS));
    const shortNames = [name, ...aliases].map((each) => (isIP(each) ? each : each.split('.')[0]));
    return [...aliases, ...shortNames].map((each) => racks.get(each ?? '')).find(Boolean);
  };
}

/** Only a real rack is remembered, so a script that is mended or extended is asked again. */
export function scriptResolver(path: string, warn: Warn, patienceMs = PATIENCE_MS): RackResolver {
  const cache = new Map<string, Promise<string | undefined>>();
  const lanes = new SerialQueues();
  let asked = 0;

  const ask = async (host: string): Promise<string | undefined> => {
    const signal = AbortSignal.timeout(patienceMs);
    const lane = String(asked++ % SCRIPTS_AT_ONCE);
    // Hadoop hands its scripts addresses, so those go first.
    const addresses = isIP(host) ? [] : await aliasesOf(host, AbortSignal.timeout(patienceMs / 2));
    const failures: string[] = [];
    for (const name of [...addresses.slice(0, 1), host]) {
      try {
        const rack = await lanes.run(lane, () => runTopologyScript(path, name, signal));
        if (rack !== DEFAULT_RACK) return rack;
      } catch (error) {
        failures.push(messageOf(error));
      }
    }
    if (failures[0] !== undefined) {
      warn(`The topology script ${path} failed, so ${host} is in ${DEFAULT_RACK}: ${failures[0]}`);
    }
    return undefined;
  };

  return async (host) => {
    // The name comes from the node, and a script must not take it for an option or a command.
    if (!/^[\w:][\w.:-]*$/.test(host)) return undefined;
    if (cache.size >= MOST_CACHED) cache.clear();
    const answer = cache.get(host) ?? ask(host);
    cache.set(host, answer);
    const rack = await answer;
    if (rack === undefined) cache.delete(host);
    return rack;
  };
}

export async function rackResolver(
  table: string | undefined,
  script: string | undefined,
  warn: Warn,
): Promise<RackResolver | undefined> {
  if (table !== undefined && script !== undefined) {
    const message = 'Both topology-table and topology-script are set. Give only one.';
    throw new HeddleError('CANNOT_START', message);
  }
  if (table !== undefined) return tableResolver(table, warn);
  return script === undefined ? undefined : scriptResolver(script, warn);
}
