/** The cluster of docker-compose.yml, under a project name and on ports of its own. */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import {
  DockerComposeEnvironment,
  type StartedDockerComposeEnvironment,
  Wait,
} from 'testcontainers';
import { HeddleClient } from '../../client';
import { scratchFolder, waitFor } from '../support';

const CHECKOUT = join(__dirname, '../..');
/** Always the same, so that a run can clear away what an interrupted one left. */
const PROJECT = 'heddle-test';

export const NODES = ['node-1', 'node-2', 'node-3'];

/** The slim image has no `ps`. Prints the pid of each process that has a variable matching $1. */
const PIDS_WITH = `grep -lszx "$1" /proc/[0-9]*/environ | cut -d / -f 3`;

async function freePorts(count: number) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => String((server.address() as AddressInfo).port));
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export class Stack {
  readonly clientFile = join(scratchFolder(), 'compose-client.json');
  private variables: Record<string, string> = {};
  private started:
    { environment: StartedDockerComposeEnvironment; client: HeddleClient } | undefined;

  get client(): HeddleClient {
    if (!this.started) throw new Error('The Compose cluster did not start.');
    return this.started.client;
  }

  async up(): Promise<void> {
    const [client, admin] = await freePorts(2);
    this.variables = {
      HEDDLE_RM_CLIENT_PORT: client!,
      HEDDLE_RM_ADMIN_PORT: admin!,
      HEDDLE_NM_MEMORY: '',
      HEDDLE_NM_VCORES: '',
    };
    // With no engine, this is what fails.
    await this.compose('down', '--volumes');
    const environment = await new DockerComposeEnvironment(CHECKOUT, 'docker-compose.yml')
      .withProjectName(PROJECT)
      .withEnvironment(this.variables)
      .withBuild()
      .withAutoCleanup(false)
      .withDefaultWaitStrategy(Wait.forHealthCheck())
      .up();
    await this.compose('cp', 'resourcemanager:/data/admin.json', this.clientFile);
    this.started = {
      environment,
      client: await HeddleClient.connect({ cluster: this.clientFile }),
    };
  }

  async down(): Promise<void> {
    this.started?.client.close();
    await this.compose('down', '--volumes', '--timeout', '0');
  }

  async compose(...args: string[]): Promise<string> {
    const { stdout } = await promisify(execFile)('docker', ['compose', '-p', PROJECT, ...args], {
      cwd: CHECKOUT,
      env: { ...process.env, ...this.variables },
    });
    return stdout;
  }

  /** Runs a program in a service's container, and returns its stdout. */
  async exec(service: string, command: string[]): Promise<string> {
    const container = this.started!.environment.getContainer(`${service}-1`);
    const { exitCode, stdout, stderr } = await container.exec(command);
    if (exitCode === 0) return stdout;
    throw new Error(`${command.join(' ')} ended with ${exitCode} on ${service}: ${stderr}`);
  }

  /** The same for a script, and line by line. */
  async sh(service: string, script: string, ...args: string[]): Promise<string[]> {
    const output = await this.exec(service, ['sh', '-c', script, 'sh', ...args]);
    return output.split('\n').filter((line) => line !== '');
  }

  /** Kills the Node.js program of one of Heddle's containers outright. */
  async killProgram(node: string, containerId: string): Promise<void> {
    const script = `for pid in $(${PIDS_WITH}); do
      if [ /proc/$pid/exe -ef "$(command -v node)" ] && kill -9 $pid; then echo $pid; fi
    done`;
    expect(await this.sh(node, script, `CONTAINER_ID=${containerId}`)).not.toEqual([]);
  }

  /** Waits until every node runs and has nothing in use, no process and no work folder. */
  async expectIdle(): Promise<void> {
    const { client } = this;
    const leftovers = `${PIDS_WITH}; ls -A /data/work`;
    await waitFor(async () => {
      const nodes = await client.listNodes();
      const idle = { state: 'RUNNING', used: { memoryMb: 0, vcores: 0 } };
      expect(nodes).toMatchObject(NODES.map(() => idle));
      for (const node of NODES) {
        expect(await this.sh(node, leftovers, 'CONTAINER_ID=.*')).toEqual([]);
      }
      return true;
    }, 'the cluster to be idle');
  }
}
