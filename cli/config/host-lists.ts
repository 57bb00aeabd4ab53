/** The ResourceManager's include and exclude lists, with the other names of each entry. */
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import { type ListedHost, readHostList } from '../../hadoop';
import { formatAddress } from '../../lib/address';
import { SerialQueues } from '../../lib/async';
import { LIMITS } from '../../lib/limits';
import type { HostLists } from '../../lib/protocol/nodes';
import { readConfigText } from './files';
import { aliasesOf } from './racks';

/** For all the look-ups of one load. An admin waits for it, and must not give up first. */
const PATIENCE_MS = 4000;
const LOOKUPS_AT_ONCE = 8;
const MOST_NAMED = 5;

export interface HostListFiles {
  readonly include: string | undefined;
  readonly exclude: string | undefined;
}

/** An entry is a host, or a node's id. */
function split(entry: string): { host: string; port: number | undefined } {
  const [, host = entry, port] = isIP(entry) ? [] : (/^(.*):(\d+)$/.exec(entry) ?? []);
  return { host: host.replace(/^\[(.*)\]$/, '$1'), port: port ? Number(port) : undefined };
}

function timeoutMsOf({ timeoutSeconds }: ListedHost): number | undefined {
  if (timeoutSeconds === undefined) return undefined;
  const timeoutMs = timeoutSeconds * 1000;
  return timeoutMs < 0 || timeoutMs > LIMITS.durationMs ? -1 : timeoutMs;
}

export class HostListLoader {
  /** From the last load. A resolver that fails once must not put nodes out of the cluster. */
  private aliases = new Map<string, readonly string[]>();
  private isFirstLoad = true;

  constructor(
    private readonly files: HostListFiles,
    private readonly resolve = aliasesOf,
  ) {}

  async load(): Promise<HostLists> {
    const warnings: string[] = [];
    const include = await this.read('include', warnings);
    const exclude = await this.read('exclude', warnings);
    this.isFirstLoad = false;
    await this.lookUp([...include, ...exclude], warnings);
    return {
      include: include.flatMap(({ name }) => this.spellingsOf(name)),
      exclude: exclude.flatMap((entry) =>
        this.spellingsOf(entry.name).map((host) => ({ host, timeoutMs: timeoutMsOf(entry) })),
      ),
      warnings,
    };
  }

  private async read(
    list: keyof HostListFiles,
    warnings: string[],
  ): Promise<readonly ListedHost[]> {
    const path = this.files[list];
    if (path === undefined) return [];
    // Sites name an exclude file long before they first need one.
    if (list === 'exclude' && this.isFirstLoad && !existsSync(path)) {
      warnings.push(`There is no ${path}, so no host is excluded.`);
      return [];
    }
    const read = await readHostList(await readConfigText(path));
    warnings.push(...read.warnings);
    return read.hosts;
  }

  private async lookUp(entries: readonly ListedHost[], warnings: string[]): Promise<void> {
    const hosts = [...new Set(entries.map(({ name }) => split(name).host))];
    const signal = AbortSignal.timeout(PATIENCE_MS);
    setMaxListeners(0, signal);
    const lanes = new SerialQueues();
    const found = hosts.map((host, index) =>
      lanes.run(String(index % LOOKUPS_AT_ONCE), async () => {
        const fresh = signal.aborted ? [] : await this.resolve(host, signal);
        return [host, fresh.length > 0 ? fresh : (this.aliases.get(host) ?? [])] as const;
      }),
    );
    this.aliases = new Map(await Promise.all(found));
    const unknown = hosts.filter((host) => !isIP(host) && !this.aliases.get(host)?.length);
    if (unknown.length === 0) return;
    const rest = unknown.length > MOST_NAMED ? ` and ${unknown.length - MOST_NAMED} more` : '';
    warnings.push(
      `No address was found for ${unknown.slice(0, MOST_NAMED).join(', ')}${rest}. Such an entry matches only a node that advertises that very name.`,
    );
  }

  private spellingsOf(entry: string): string[] {
    const { host, port } = split(entry);
    return [...new Set([host, ...(this.aliases.get(host) ?? [])])].map((each) =>
      port === undefined ? each : formatAddress({ host: each, port }),
    );
  }
}
