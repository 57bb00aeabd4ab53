/** What users do to a job after submitting it: scaling it, and running its failures again. */
import * as grpc from '@grpc/grpc-js';
import { writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { AdminClient, HeddleError, type ScaleRequest } from '../client';
import { SILENT_LOGGER } from '../lib/logger';
import { sendSignal } from '../lib/processes';
import { pathOf, rawDefinition } from '../lib/rpc/definition';
import { ApplicationControlServiceDefinition as Control } from '../lib/rpc/generated/heddle/v1/application_control';
import { RpcServer } from '../lib/rpc/server';
import { submitCommandJob } from '../services/appmaster/job';
import { idIn, scratchFile, scratchFolder, sideBySide, useCluster, waitFor } from './support';
import { refusal, SLEEP, SMALL, useSdk } from './support/sdk';

const cluster = useCluster({ nodes: 1, nodeVcores: 4 });
const host = '127.0.0.1';
const sh = (script: string) => ['--', 'sh', '-c', script, 'sh', '{}'];
const sorted = (stdout: string) => stdout.split('\n').slice(0, -1).sort();

describe('scale', () => {
  const sdk = useSdk(cluster);
  const call = (port: number, token: string) =>
    sdk.stub(Control, `${host}:${port}`, token).scaleApplication({ executors: 9, group: '' });

  test("a custom master hears from its application's user and from admins, and from no one else", async () => {
    const admin = sdk.closing(await AdminClient.connect({ cluster: cluster.clientFile }));
    const add = async (name: string) => scratchFile('client.json', await admin.addUser({ name }));
    const [alice, bob] = [await add('alice'), await add('bob')];
    const heard: string[] = [];
    const scale = ({ executors, group }: ScaleRequest, { user }: { user: string }) => {
      if (executors > 10) throw new HeddleError('INVALID_REQUEST', 'Too many.');
      heard.push(`${user} ${group} ${executors}`);
      return { remark: 'Done.' };
    };
    const { id, client, rm } = await sdk.master(alice, { host, control: { scale } });
    expect(await client.scale(id, 3, { group: 'g' })).toEqual({ remark: 'Done.' });
    await (await sdk.client()).scale(id, 4);
    await expect(client.scale(id, 11)).rejects.toThrow('Too many.');

    const other = await sdk.master(bob);
    await expect(other.client.scale(id, 5)).rejects.toEqual(refusal('ACCESS_DENIED'));
    const { rpcPort, clientToAmToken } = await client.getReport(id);
    const others = (await other.client.getReport(other.id)).clientToAmToken;
    await expect(call(rpcPort, others)).rejects.toEqual(refusal('INVALID_TOKEN'));
    await expect(call(rpcPort, '')).rejects.toEqual(refusal('MISSING_TOKEN'));
    expect(heard).toEqual(['alice g 3', `${userInfo().username}  4`]);
    expect(await rm.authorizeClient(clientToAmToken, 'look')).toBe('alice');
    await add('alice');
    await expect(call(rpcPort, clientToAmToken)).rejects.toEqual(refusal('ACCESS_DENIED'));

    await expect(other.client.scale(other.id, 2)).rejects.toThrow('does not serve');
    await rm.finish('SUCCEEDED');
    await expect((await sdk.client()).scale(id, 2)).rejects.toThrow('has ended');
  });

  test('a master without the SDK is understood, whether it lacks the call or refuses it', async () => {
    const server = sdk.closing(await RpcServer.listen({ host, port: 0 }, 'tests', SILENT_LOGGER));
    server.serve([], () => ({ kind: 'join' }));
    const { id, client } = await sdk.master(undefined, { host, rpcPort: server.port });
    await expect(client.scale(id, 2)).rejects.toThrow('does not serve');
    const method = Control.methods.scaleApplication;
    const refuse = (_: unknown, reply: grpc.sendUnaryData<Buffer>) =>
      reply({ code: grpc.status.INVALID_ARGUMENT, details: 'Only odd numbers.' });
    server.grpc.addService(
      { call: rawDefinition(pathOf(Control, method), method) },
      { call: refuse },
    );
    await expect(client.scale(id, 2)).rejects.toEqual(
      expect.objectContaining({ reason: 'INVALID_REQUEST', message: 'Only odd numbers.' }),
    );
  });

  test('a plain command, a gang, and a job that waits in its queue, are told at once', async () => {
    const client = await sdk.client();
    const resource = { memoryMb: 4096, vcores: 0 };
    const command = await client.submit({ kind: 'COMMAND', resource, amContainerSpec: SLEEP });
    const waiting = await client.submit({ resource: SMALL, amContainerSpec: SLEEP });
    await expect(client.scale(command, 2)).rejects.toThrow('is one command');
    await expect(client.scale(waiting, 2)).rejects.toThrow(`heddle why ${waiting}`);
    const replicas = { kind: 'replicas', count: 2 } as const;
    const gang = await submitCommandJob(client, { ...SLEEP, tasks: replicas, resource: SMALL });
    expect(await cluster.heddle(['scale', gang, '3'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('is a gang'),
    });
  });

  test("a job takes its new size, and so does its next attempt, which refuses the old one's token", async () => {
    const client = await sdk.client();
    const flags = ['--detach', '--array', '1-9', '--executors', '1', '--grace', '0s'];
    const id = (await cluster.heddle(['run', ...flags, '--', 'sleep', '600'])).stdout.trim();
    const named = (text: RegExp) =>
      cluster.containerProcesses().filter(({ command }) => text.test(command));
    const tasks = () => named(/^sleep 600/).map(({ pid }) => pid);
    expect(await cluster.heddle(['scale', 'last', '2'])).toMatchObject({
      status: 0,
      stderr: `${id} is scaled to 2 executors.\n`,
    });
    const first = await waitFor(() => tasks().length === 2 && tasks());

    const old = await client.getReport(id);
    for (const { pid } of named(/^\S*node\S* .*\.cjs driver/)) sendSignal(pid, 'SIGKILL');
    await waitFor(() => tasks().filter((pid) => !first.includes(pid)).length === 2);
    const { rpcPort, attempts } = await client.getReport(id);
    expect(attempts).toHaveLength(2);
    await expect(call(rpcPort, old.clientToAmToken)).rejects.toEqual(refusal('INVALID_TOKEN'));
  });
});

sideBySide('--rerun-failed', [cluster], () => {
  const run = (args: string[], cwd?: string) =>
    cluster.heddle(['run', '--executors', '1', ...args], cwd === undefined ? {} : { cwd });

  test.concurrent(
    'it runs what failed, with its indexes and inputs, until nothing is left',
    async () => {
      const list = scratchFile('list', 'a\nb b\nc\nd\n');
      const script =
        'echo "$HEDDLE_TASK_INDEX $1"; case $BAD in *"$1"*) seq 9000 >&2; echo no $1 >&2; exit 3; esac';
      const first = await run(['--each-line', list, '--env', 'BAD=b b,d', ...sh(script)]);
      expect(first.status).toBe(1);
      expect(first.stderr.slice(-1000)).toMatch(
        /task 4 \("d"\) exited with status 3\n( {4}\| \d+\n){9} {4}\| no d\n.*\n.*--rerun-failed application_/,
      );
      expect(await cluster.json(['status', idIn(first)])).toMatchObject({ progress: 1 });

      const second = await run(['--rerun-failed', idIn(first), '--env', 'BAD=d']);
      expect([second.status, sorted(second.stdout)]).toEqual([1, ['2 b b', '4 d']]);
      const third = await run([
        '--rerun-failed',
        idIn(second),
        ...sh('echo new $HEDDLE_TASK_INDEX $1 $BAD'),
      ]);
      expect(third).toMatchObject({ status: 0, stdout: 'new 4 d\n' });
      expect(await run(['--rerun-failed', idIn(third)])).toMatchObject({
        status: 0,
        stderr: expect.stringMatching(/^Every task .* succeeded/),
      });
    },
  );

  test.concurrent('--each-file given again sends the mended file, and no other', async () => {
    const cwd = scratchFolder();
    for (const name of ['a', 'b', 'c']) writeFileSync(join(cwd, name), name === 'b' ? '' : name);
    const job = ['--each-file', '?', ...sh('grep -H . "$1"')];
    const failed = await run(job, cwd);
    expect(failed).toMatchObject({ status: 1 });
    writeFileSync(join(cwd, 'b'), 'mended');
    expect(await run(['--rerun-failed', idIn(failed), ...job], cwd)).toMatchObject({
      status: 0,
      stdout: 'b:mended\n',
    });
  });
});
