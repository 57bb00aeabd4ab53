import { GPUS, installNvidiaSmi } from '../services/nodemanager/testing/nvidia-smi';
import { scratchFolder, useCluster } from './support';

const { PATH } = process.env;
beforeAll(() => {
  process.env.PATH = installNvidiaSmi(scratchFolder());
  delete process.env.CUDA_VISIBLE_DEVICES;
});
afterAll(() => void (process.env.PATH = PATH));

const cluster = useCluster({ nodes: 2, nodemanager: { devices: 'fpga=x' } });

async function seenBy(...flags: string[]) {
  const show = ['sh', '-c', 'echo "<${CUDA_VISIBLE_DEVICES-unset}>"'];
  const override = ['--env', 'CUDA_VISIBLE_DEVICES=0'];
  const result = await cluster.heddle(['run', ...override, ...flags, '--', ...show]);
  expect(result).toMatchObject({ status: 0 });
  return [...result.stdout.matchAll(/<(.*)>/g)].map(([, ids]) => ids).sort();
}

test("a local cluster's nodes share the machine's devices out", async () => {
  const counts = (await cluster.nodes()).map(({ capacity }) => [capacity.gpu, capacity.fpga ?? 0]);
  expect(counts.sort()).toEqual([
    [2, 0],
    [2, 1],
  ]);
});

test("a gang's members get one each, whatever the job's variables say", async () => {
  expect(await seenBy('--replicas', '4', '--resource', 'gpu=1')).toEqual([...GPUS].sort());
});

test("tasks get their executor's, or none", async () => {
  const pairs = [GPUS.slice(0, 2).join(), GPUS.slice(2).join()];
  const [some, none] = await Promise.all([seenBy('--resource', 'gpu=2'), seenBy()]);
  expect(some).toHaveLength(1);
  expect(pairs).toContain(some[0]);
  expect(none).toEqual(['']);
});
