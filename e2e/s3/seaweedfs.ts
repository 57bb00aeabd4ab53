/** A real SeaweedFS, which binds and dials only loopback. */
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { RunningCommand, scratchFile, scratchFolder, waitFor } from '../support';

const INSTALLED = join(__dirname, '../../.cache/seaweedfs/bin/weed');
const LOOPBACK = '127.0.0.1';
const PORT_FLAGS = ['master', 'volume', 'filer', 's3'].flatMap((part) => [
  `-${part}.port`,
  `-${part}.port.grpc`,
]);

export const KEYS = {
  /** Reaches every bucket. */
  owner: { accessKeyId: 'owner-id', secretAccessKey: 'owner-s3cret' },
  /** Reads the bucket `shared`, and not `private`. */
  node: { accessKeyId: 'node-id', secretAccessKey: 'node-s3cret' },
};

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, LOOPBACK));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

function identitiesFile(): string {
  const identities = (['owner', 'node'] as const).map((name) => ({
    name,
    credentials: [{ accessKey: KEYS[name].accessKeyId, secretKey: KEYS[name].secretAccessKey }],
    actions: name === 'owner' ? ['Admin', 'Read', 'Write'] : ['Read:shared'],
  }));
  return scratchFile('s3.json', JSON.stringify({ identities }));
}

/** It is stopped after the file's last test. */
export async function startSeaweedFs() {
  const dir = scratchFolder();
  const ports = await freePorts(PORT_FLAGS.length);
  const weed = new RunningCommand(existsSync(INSTALLED) ? INSTALLED : 'weed', [
    ...[`-logdir=${dir}`, 'server', `-dir=${dir}`, '-s3', `-s3.config=${identitiesFile()}`],
    // By default it takes the machine's own address, and opens a port for Iceberg.
    ...[`-ip=${LOOPBACK}`, `-ip.bind=${LOOPBACK}`, '-s3.port.iceberg=0', '-master.telemetry=false'],
    ...PORT_FLAGS.map((flag, index) => `${flag}=${ports[index]}`),
    ...[`-filer.localSocket=${dir}/filer.sock`, `-s3.localSocket=${dir}/s3.sock`],
    ...['-master.peers=none', '-master.volumeSizeLimitMB=64', '-volume.max=32'],
    ...['-volume.preStopSeconds=0', '-volume.minFreeSpace=0'],
  ]);
  const endpoint = `http://${LOOPBACK}:${ports[PORT_FLAGS.indexOf('-s3.port')]}`;
  const client = new S3Client({
    endpoint,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials: { ...KEYS.owner },
    defaultsMode: 'standard',
  });
  const create = (Bucket: string) => client.send(new CreateBucketCommand({ Bucket }));
  await waitFor(async () => weed.ended || (await create('shared')), 'SeaweedFS to answer');
  if (weed.ended) {
    throw new Error(`SeaweedFS did not start; .ci/run shows how to install it.\n${weed.stderr}`);
  }
  await create('private');
  return {
    endpoint,
    put: (Bucket: string, Key: string, Body: string | Buffer) =>
      client.send(new PutObjectCommand({ Bucket, Key, Body })),
    stop: () => {
      client.destroy();
      return weed.stop('SIGKILL');
    },
  };
}
