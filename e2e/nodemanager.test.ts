import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ContainerLaunchContext, ExitStatus } from '../client';
import { isAlive } from '../lib/processes';
import { scratchFolder, useCluster, waitFor } from './support';
import { collect, refusal, SMALL, useSdk } from './support/sdk';

const cluster = useCluster({ nodes: 1 });

describe('a NodeManager', () => {
  const sdk = useSdk(cluster);

  /** An ApplicationMaster whose `start` returns once a script has printed its first line. */
  async function master() {
    const { client, rm, nm } = await sdk.master();
    const start = async (script: string, context: Partial<ContainerLaunchContext> = {}) => {
      const container = (await collect(rm.requestContainers({ resource: SMALL })))[0]!;
      await nm.start(container, { command: ['sh', '-c', script], ...context });
      const output = async () =>
        Buffer.concat(await collect(client.readLog(container.id, 'stdout'))).toString();
      const firstLine = await waitFor(async () => /^(.+)\n/.exec(await output())?.[1]);
      return { container, output, firstLine, exit: () => rm.waitForExit(container) };
    };
    return { client, rm, nm, start };
  }

  test('reports, signals and stops a container', async () => {
    const { nm, start } = await master();
    const { container, output, firstLine, exit } = await start(
      `trap 'echo USR1' USR1; trap 'echo TERM; exit 0' TERM
      sleep 600 & echo $!; while :; do wait; done`,
    );
    expect(await nm.getStatus(container)).toMatchObject({ state: 'RUNNING' });
    await nm.signal(container, 'SIGUSR1');
    await waitFor(async () => (await output()).includes('USR1'));
    // The signal is for the program alone, and would have ended its child.
    expect(await isAlive(Number(firstLine))).toBe(true);
    await nm.stop(container);
    expect(await exit()).toMatchObject({ exitStatus: ExitStatus.KILLED_BY_APPMASTER });
    expect(await output()).toBe(`${firstLine}\nUSR1\nTERM\n`);
    expect(cluster.containerProcesses()).toEqual([]);
    await expect(nm.signal(container, 'SIGUSR1')).rejects.toEqual(refusal('CONTAINER_NOT_FOUND'));
  });

  test("removes a container's folder at its end, and an application's at its own", async () => {
    const { client, rm, start } = await master();
    const project = scratchFolder();
    writeFileSync(join(project, 'input'), 'kept\n');
    const upload = await client.files.upload(project);
    const { firstLine, exit } = await start(
      'cp project/input "$LOCAL_DIRS"; chmod 500 project .; echo "$PWD:$LOCAL_DIRS"',
      { localResources: [{ ...upload, name: 'project' }] },
    );
    const [work, shared] = firstLine.split(':') as [string, string];
    expect(await exit()).toMatchObject({ exitStatus: 0 });
    await waitFor(() => !existsSync(work));
    expect(readFileSync(join(shared, 'input'), 'utf8')).toBe('kept\n');
    await rm.finish('SUCCEEDED');
    await waitFor(() => !existsSync(shared));
  });

  test.each(['SIGKILL', 'SIGTERM'] as const)(
    'keeps containers, their exit codes and their logs across a %s',
    async (signal) => {
      const { client, nm, start } = await master();
      const gates = scratchFolder();
      const waiting = (gate: string, status: number) =>
        start(`echo $PPID; until [ -e ${gate} ]; do sleep 0.05; done; echo bye; exit ${status}`, {
          workingDirectory: gates,
        });
      const [early, late, stopped] = await Promise.all([
        waiting('early', 11),
        waiting('late', 12),
        waiting('never', 13),
      ]);
      const followed = collect(client.readLog(late.container.id, 'stdout', { follow: true }));

      // Frozen, the daemon cannot see this program end. SIGKILL ends it as it is; SIGTERM waits.
      const thaw = cluster.pauseDaemon('node-1');
      writeFileSync(join(gates, 'early'), '');
      await waitFor(async () => !(await isAlive(Number(early.firstLine))));
      const restarted = cluster.restartDaemon('node-1', signal);
      if (signal === 'SIGTERM') thaw();
      await restarted;

      expect(await early.exit()).toMatchObject({ exitStatus: 11 });
      expect(await nm.getStatus(late.container)).toMatchObject({ state: 'RUNNING' });
      writeFileSync(join(gates, 'late'), '');
      expect(await late.exit()).toMatchObject({ exitStatus: 12 });
      expect(Buffer.concat(await followed).toString()).toBe(`${late.firstLine}\nbye\n`);
      await nm.stop(stopped.container);
      expect(await stopped.exit()).toMatchObject({ exitStatus: ExitStatus.KILLED_BY_APPMASTER });
    },
  );
});
