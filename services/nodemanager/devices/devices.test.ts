import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Counts } from '../../../lib/config/values';
import { type Devices, formatDevices, parseDevices } from '../../../lib/devices';
import { GPUS, installNvidiaSmi } from '../testing/nvidia-smi';
import { until, useScratch } from '../testing/support';
import { sh, TestNode } from '../testing/test-node';
import { shareDevices } from './inventory';
import { findGpus } from './nvidia';

const scratch = useScratch();
const [A, B, C, D] = GPUS;

describe('the setting', () => {
  test('each name begins a list', () => {
    const devices = parseDevices('gpu=0, 1, xilinx.com/fpga = /dev/a,tpu=,gpu=3');
    expect(devices).toEqual({ gpu: ['0', '1', '3'], 'xilinx.com/fpga': ['/dev/a'], tpu: [] });
    expect(parseDevices(formatDevices(devices))).toEqual(devices);
  });

  test.each([
    ['0,1', 'like gpu=0,1'],
    ['gpu=0,0', 'given twice'],
    ['gpu=0,', 'not a device id'],
    ['gpu=a b', 'not a device id'],
    ['=0', 'not a resource name'],
    ['vcores=0', 'not a device'],
    ['a-b=0,a.b=1', 'both set HEDDLE_A_B_VISIBLE_DEVICES'],
    [`gpu=${[...Array(1025).keys()].join()}`, '1024'],
  ])('bad list %#', (text, message) => {
    expect(() => parseDevices(text)).toThrow(message);
  });
});

describe('discovery', () => {
  async function find(script?: string, variables = {}, timeoutMs = 60_000) {
    const warnings: string[] = [];
    const environment = { PATH: installNvidiaSmi(scratch(), script), ...variables };
    const gpus = await findGpus({ environment, timeoutMs, warn: (text) => warnings.push(text) });
    return { gpus, warnings };
  }

  test.each([
    [undefined, GPUS],
    ['2,0', [C, A]],
    ['GPU-47,1,1', [D, B]],
    ['0,-1,2', [A]],
    ['', []],
  ])("keeps within the NodeManager's own CUDA_VISIBLE_DEVICES of %p", async (visible, gpus) => {
    const found = await find(undefined, { CUDA_VISIBLE_DEVICES: visible });
    expect(found).toEqual({ gpus, warnings: [] });
  });

  test('a machine without nvidia-smi has none, and hears nothing of it', async () => {
    expect(await find(undefined, { PATH: scratch() })).toEqual({ gpus: undefined, warnings: [] });
  });

  test('a failure, a hang and a broken GPU are warnings', async () => {
    const warned = (text: string) => [expect.stringContaining(text)];
    expect(await find('echo No devices were found; exit 6')).toEqual({
      warnings: warned('nvidia-smi failed: No devices were found.'),
    });
    expect(await find('exec sleep 600', {}, 50)).toEqual({ warnings: warned('no answer') });
    expect(await find(`printf '0, [Unknown Error]\\r\\n1, ${B}\\r\\n'`)).toEqual({
      gpus: [B],
      warnings: warned('Unknown Error'),
    });
  });
});

describe("one machine's nodes", () => {
  async function share(declared: Devices | undefined, nodes: Counts[], hasGpus = true) {
    const warnings: string[] = [];
    const environment = { PATH: hasGpus ? installNvidiaSmi(scratch()) : scratch() };
    const warn = (text: string) => warnings.push(text);
    return { shares: await shareDevices(declared, nodes, { environment, warn }), warnings };
  }

  test.each<[string, Counts[], boolean, unknown[]]>([
    ['share evenly', [{}, {}, {}], true, [[A, B], [C], [D]]],
    ['take their counts first', [{}, { gpu: 3 }, {}], true, [[D], [A, B, C], []]],
    ['can offer fewer', [{ gpu: 1 }], true, [[A]]],
    ['can offer none', [{ gpu: 0 }], true, [[]]],
    ['number the unfound', [{ gpu: 1 }, {}, { gpu: 2 }], false, [['0'], [], ['1', '2']]],
    ['leave the variable alone without any', [{}], false, [undefined]],
  ])('%s', async (_, nodes, hasGpus, gpus) => {
    const shares = gpus.map((gpu) => ({ gpu }));
    expect(await share(undefined, nodes, hasGpus)).toEqual({ shares, warnings: [] });
  });

  test('declared ids replace the search, and no count makes more of them', async () => {
    expect(await share({ gpu: ['7'], fpga: ['x', 'y'] }, [{ gpu: 1 }, { gpu: 1 }])).toEqual({
      shares: [
        { gpu: ['7'], fpga: ['x'] },
        { gpu: [], fpga: ['y'] },
      ],
      warnings: ['2 gpu are configured, but this machine has 1 to offer.'],
    });
  });
});

describe('on a node', () => {
  const node = new TestNode(scratch());
  const devices = { gpu: ['a', 'b', 'c'], fpga: ['x'] };
  const SHOW = 'echo "${CUDA_VISIBLE_DEVICES-unset}|${HEDDLE_FPGA_VISIBLE_DEVICES-unset}"';
  const asking = (counts: Counts) => {
    node.lease = { resource: { memoryMb: 256, vcores: 1, ...counts } };
    return node;
  };

  beforeAll(async () => {
    await node.tracker.start();
    await node.start({ devices });
  });
  afterAll(() => node.close());

  test('they are counted, and hidden from a container that asks for none', async () => {
    expect(node.tracker.registrations[0]!.capacity).toMatchObject({ gpu: 3, fpga: 1 });
    const environment = { CUDA_VISIBLE_DEVICES: 'a' };
    expect(await asking({}).run(sh(SHOW), { environment })).toMatchObject({ stdout: '|\n' });
  });

  test('they stay taken across a restart, and until the last process has gone', async () => {
    const gate = join(scratch(), 'gate');
    const lingering = `trap '>"$1.stopping"' TERM; ${SHOW}; until [ -e "$1" ]; do sleep 0.01; done`;
    const first = asking({ gpu: 2, fpga: 1 }).launch(sh(lingering, gate), { killGraceMs: 600_000 });
    expect(await node.lines(first)).toEqual(['a,b|x']);
    await node.node.stop('leave');
    await node.start({ devices });
    node.stop(first);
    await until(() => existsSync(`${gate}.stopping`));

    expect(await asking({ gpu: 1 }).run(sh(SHOW))).toMatchObject({ stdout: 'c|\n' });
    expect((await asking({ gpu: 2 }).run(sh(SHOW))).diagnostics).toContain('1 gpu free');
    await asking({}).run(['touch', gate]);
    await node.result(first);
    expect(await asking({ gpu: 3 }).run(sh(SHOW))).toMatchObject({ stdout: 'a,b,c|\n' });
  });
});
