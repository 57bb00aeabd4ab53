/** A real `heddle local`, in a scratch folder and on free ports. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseClientFile } from '../../lib/credentials';
import { isAlive } from '../../lib/processes';
import type { NodeReport } from '../../lib/protocol/nodes';
import { Connection } from '../../lib/rpc/connection';
import { ClientRMServiceDefinition } from '../../lib/rpc/generated/heddle/v1/client_rm';
import { nodeReportFromWire } from '../../lib/rpc/wire/client-rm';
import { trusting } from '../../lib/tls/handshake';
import {
  type CommandOptions,
  type CommandResult,
  type RunningCommand,
  spawnHeddle,
} from './command';
import { type ContainerProcess, containerProcesses, workFolders } from './leftovers';
import { scratchFolder } from './scratch';
import { waitFor } from './wait';

type Section = Readonly<Record<string, string | number>>;

export interface ClusterOptions {
  /** Default: 3. */
  readonly nodes?: number;
  /** Default: 1. */
  readonly racks?: number;
  /** Default: 4g. */
  readonly nodeMemory?: string;
  /** Default: 2. */
  readonly nodeVcores?: number;
  /** The path of a queue file. */
  readonly queues?: string;
  /** More flags of `heddle local`, such as `['--node-label', '3:gpu']`. */
  readonly flags?: readonly string[];
  /** Keys of docs/configuration.md, such as `{ 'node-expiry': '3s', 'grant-expiry': '2s' }`. */
  readonly resourcemanager?: Section;
  readonly nodemanager?: Section;
}

export interface Daemon {
  readonly role: 'resourcemanager' | 'nodemanager';
  /** `resourcemanager`, `node-1`, `node-2`… */
  readonly name: string;
  readonly pid: number;
  /** A NodeManager's, once it has started. */
  readonly nodeId?: string;
}

export class TestCluster {
  private folder: string | undefined;
  private running: RunningCommand | undefined;

  constructor(private readonly options: ClusterOptions = {}) {}

  get dir(): string {
    return (this.folder ??= scratchFolder());
  }

  /** An admin's. */
  get clientFile(): string {
    return join(this.dir, 'client.json');
  }

  /** The `heddle local` process. */
  get local(): RunningCommand {
    if (!this.running) throw new Error('The cluster has not been started.');
    return this.running;
  }

  /** After `stop`, this starts it again in the same folder. */
  async start(): Promise<this> {
    const { nodes = 3, racks = 1, nodeMemory = '4g', nodeVcores = 2 } = this.options;
    const { resourcemanager, nodemanager, queues } = this.options;
    const config = join(this.dir, 'heddle.yaml');
    writeFileSync(config, JSON.stringify({ resourcemanager, nodemanager }));
    this.running = spawnHeddle([
      ...['local', '--dir', this.dir, '--ports', 'auto', '--config', config],
      ...['--nodes', String(nodes), '--racks', String(racks)],
      ...['--node-memory', nodeMemory, '--node-vcores', String(nodeVcores)],
      ...(queues === undefined ? [] : ['--queues', queues]),
      ...(this.options.flags ?? []),
    ]);
    await this.running.waitForOutput(/^Cluster ready/m);
    // A misspelt setting is only a warning, and would leave a test on the default unawares.
    expect(this.running.stderr).not.toMatch(/is not a setting/);
    return this;
  }

  stop(signal?: NodeJS.Signals): Promise<CommandResult> {
    return this.local.stop(signal);
  }

  /** Starts a `heddle` command against this cluster. */
  spawn(args: readonly string[], options: CommandOptions = {}): RunningCommand {
    const env = { HEDDLE_CLUSTER: this.clientFile, ...options.env };
    return spawnHeddle(args, { ...options, env });
  }

  /** Runs a `heddle` command against this cluster, to its end. */
  heddle(args: readonly string[], options?: CommandOptions): Promise<CommandResult> {
    return this.spawn(args, options).result;
  }

  /** Runs a command with `--json`, which must succeed. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  async json(args: readonly string[], options?: CommandOptions): Promise<any> {
    const { status, stdout, stderr } = await this.heddle([...args, '--json'], options);
    if (status !== 0) throw new Error(`heddle ${args.join(' ')} ended with ${status}: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Asks over gRPC, which is cheap enough to poll. */
  async nodes(): Promise<NodeReport[]> {
    const file = parseClientFile(readFileSync(this.clientFile, 'utf8'), this.clientFile);
    const connection = new Connection(file.addresses, trusting(file.ca, 'resourcemanager'));
    try {
      const stub = connection.stub(ClientRMServiceDefinition, () => file.token);
      return (await stub.getClusterNodes({})).nodes.map(nodeReportFromWire);
    } finally {
      connection.close();
    }
  }

  daemons(): Daemon[] {
    return JSON.parse(readFileSync(join(this.dir, 'processes.json'), 'utf8'));
  }

  /** By its name or its node id. */
  daemon(name: string): Daemon {
    const daemon = this.daemons().find((each) => each.name === name || each.nodeId === name);
    if (!daemon) throw new Error(`There is no daemon ${name}.`);
    return daemon;
  }

  dataDir(name: string): string {
    return join(this.dir, 'daemons', this.daemon(name).name);
  }

  /** All that a daemon has logged, as lines of JSON. */
  log(name: string): string {
    return readFileSync(join(this.dir, 'logs', `${this.daemon(name).name}.log`), 'utf8');
  }

  /** Ends a daemon, and waits until its replacement is up and every node is RUNNING again. */
  async restartDaemon(name: string, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    const daemon = this.daemon(name);
    const returns = () => this.local.stderr.split(`${daemon.name} is back`).length;
    const before = returns();
    process.kill(daemon.pid, signal);
    await waitFor(() => returns() > before, `${daemon.name} to be back`);
    await this.waitForNodes();
  }

  /** Freezes a daemon, so that it looks lost. Returns the function that thaws it. */
  pauseDaemon(name: string): () => void {
    const { pid } = this.daemon(name);
    process.kill(pid, 'SIGSTOP');
    return () => void process.kill(pid, 'SIGCONT');
  }

  async waitForNodes(): Promise<void> {
    await waitFor(async () => {
      const running = (await this.nodes()).filter((node) => node.state === 'RUNNING');
      return running.length === (this.options.nodes ?? 3);
    }, 'every node to be RUNNING');
  }

  containerProcesses(): ContainerProcess[] {
    return containerProcesses(this.dir);
  }

  /** Waits until nothing is in use, no container's process is left and the work folders are gone. */
  async expectIdle(): Promise<void> {
    if (this.local.ended) throw new Error(`The cluster has ended:\n${this.local.stderr}`);
    await waitFor(async () => {
      const nodes = await this.nodes();
      expect({
        busyNodes: nodes.filter((node) => Object.values(node.used).some((used) => used !== 0)),
        processes: this.containerProcesses(),
        workFolders: this.daemons()
          .filter((daemon) => daemon.role === 'nodemanager')
          .flatMap((daemon) => workFolders(this.dataDir(daemon.name))),
      }).toEqual({ busyNodes: [], processes: [], workFolders: [] });
      return true;
    }, 'the cluster to be idle');
  }
}

/** One cluster for the enclosing file or `describe`, which every test must leave idle. */
export function useCluster(options?: ClusterOptions): TestCluster {
  const cluster = new TestCluster(options);
  let daemons: Daemon[] = [];
  beforeAll(() => cluster.start());
  afterEach(() => {
    daemons = cluster.daemons();
    return cluster.expectIdle();
  });
  afterAll(async () => {
    expect(await cluster.stop()).toMatchObject({ status: 0 });
    for (const { pid } of daemons) expect(await isAlive(pid)).toBe(false);
  });
  return cluster;
}

/** A `describe` for tests under `test.concurrent`, for which jest runs no `afterEach`. */
export function sideBySide(name: string, clusters: TestCluster[], define: () => void): void {
  describe(name, () => {
    afterAll(() => Promise.all(clusters.map((cluster) => cluster.expectIdle())));
    define();
  });
}

/** The application whose end a command has reported. `last` would be any test's. */
export function idIn({ stderr }: CommandResult): string {
  const [id] = /application_\d+_\d+(?= \w+ after )/.exec(stderr) ?? [];
  if (id === undefined) throw new Error(`No application is named in: ${stderr}`);
  return id;
}
