import { taskResult } from '../testing/results';
import { checkCommandJob, type CommandJob, JOB_LIMITS } from './command-job';
import { checkFit, type Needs } from './fit';
import { decodeEntry, encodeEntry } from './journal-format';

describe('the journal format', () => {
  const result = taskResult({
    input: 'a "b"',
    stdout: { kind: 'file', url: 'heddle:sha256:ab', size: 70_000 },
    stderr: { kind: 'inline', bytes: Buffer.from([0xff, 0x0a, 0x00]) },
  });

  test('version 1 is written and read exactly so', () => {
    const stored = Buffer.from(
      '{"version":1,"kind":"task","stage":0,"position":0,"index":1,"input":"a \\"b\\"",' +
        '"exitStatus":0,"diagnostics":"","tries":1,"durationMs":5,"containerId":"container-1",' +
        '"nodeId":"node-1:8041","stdout":{"size":70000,"url":"heddle:sha256:ab"},' +
        '"stderr":{"size":3}}\n\xff\n\0',
      'latin1',
    );
    expect(encodeEntry(result)).toEqual(stored);
    expect(decodeEntry(stored)).toEqual(result);
  });

  test.each([
    '"kind":"gang-start","members":[{"containerId":"c","nodeId":"n:1"}]',
    '"kind":"gang-end","outcome":"failed","isFinal":true,"rank":1,"exitStatus":3,"diagnostics":"x"',
  ])('version 1 keeps %s', (fields) => {
    const stored = Buffer.from(`{"version":1,${fields}}\n`);
    expect(decodeEntry(stored)).toEqual(JSON.parse(`{${fields}}`));
    expect(encodeEntry(decodeEntry(stored)!)).toEqual(stored);
  });

  test('a list of kept files comes last, where a reader that knows of none passes over it', () => {
    const kept = { kind: 'inline', bytes: Buffer.from('[]') } as const;
    const stored = Buffer.from(encodeEntry({ ...result, kept }));
    expect(stored.toString('latin1')).toMatch(
      /^\{"version":1,.*"kept":\{"size":2\}\}\n\xff\n\0\[\]$/,
    );
    expect(decodeEntry(stored)).toEqual({ ...result, kept });
    const ofMember = Buffer.from(
      '{"version":1,"kind":"gang-files","rank":1,"kept":{"size":2}}\n[]',
    );
    expect(decodeEntry(ofMember)).toEqual({ kind: 'gang-files', rank: 1, kept });
  });

  test('two inline outputs stay apart', () => {
    const both = { ...result, stdout: { kind: 'inline', bytes: Buffer.from('out\n') } } as const;
    expect(decodeEntry(encodeEntry(both))).toEqual(both);
  });

  test('an unknown kind is skipped, whatever its version', () => {
    expect(decodeEntry(Buffer.from('{"version":9,"kind":"shuffle"}\n'))).toBeUndefined();
  });

  test.each([
    ['{"version":2,"kind":"task"}\n', /later release/],
    ['{"version":1,"kind":"task","stdout":{"size":9}}\nabc', /cut short/],
    ['null\n', /not written by a Heddle job/],
    ['', /not written by a Heddle job/],
  ])('%j is refused', (text, message) => {
    expect(() => decodeEntry(Buffer.from(text))).toThrow(message);
  });
});

test.each<[Partial<CommandJob>, RegExp]>([
  [{ command: [] }, /command is empty/],
  [{ tasks: { kind: 'range', first: 5, last: 4 } }, /ends before it starts/],
  [{ tasks: { kind: 'range', first: 1, last: 4, step: 0 } }, /step/],
  [{ tasks: { kind: 'range', first: 0, last: JOB_LIMITS.tasks } }, /number of tasks/],
  [{ tasks: { kind: 'lines', lines: ['a', 'b\nc'] } }, /Input 2 holds/],
  [{ tasks: { kind: 'lines', lines: ['é'.repeat(70_000)] } }, /bytes of input 1/],
  [{ environment: { 'A=B': '' } }, /not a variable name/],
  [{ executors: { max: 0 } }, /at least one executor/],
  [{ retries: -1 }, /retries/],
  [{ tasks: { kind: 'replicas', count: 0 } }, /at least one member/],
  [{ tasks: { kind: 'replicas', count: JOB_LIMITS.replicas + 1 } }, /number of replicas/],
  [{ tasks: { kind: 'replicas', count: 2 }, environment: { MASTER_PORT: '1' } }, /MASTER_PORT/],
])('bad job %# is refused', (fields, message) => {
  const job: CommandJob = {
    command: ['true'],
    tasks: { kind: 'range', first: 1, last: 2 },
    resource: { memoryMb: 512, vcores: 1 },
  };
  checkCommandJob(job);
  expect(() => checkCommandJob({ ...job, ...fields })).toThrow(message);
});

describe('a 500 MB task beside its 192 MB driver', () => {
  const check = (...memories: number[]) =>
    checkFit(
      {
        task: { memoryMb: 500, vcores: 1 },
        driver: { memoryMb: 192, vcores: 0 },
        minimum: { memoryMb: 32, vcores: 0 },
      },
      memories.map((memoryMb) => ({ capacity: { memoryMb, vcores: 1 }, label: '' })),
    );

  test.each([[[]], [[800]], [[608, 608]]])('fits nodes of %j', (nodes) => {
    expect(() => check(...nodes)).not.toThrow();
  });

  test.each([
    [[799], /leaves no room for the job's ApplicationMaster/],
    [[600, 607], /executor of 608 MB, 1 vcore, which no node can hold: the largest has 607 MB/],
  ])('does not fit nodes of %j', (nodes, message) => {
    expect(() => check(...nodes)).toThrow(message);
  });
});

describe('on two nodes of 4 GB and 2 vcores, and a gpu node of 16 GB and 8', () => {
  const plain = { capacity: { memoryMb: 4096, vcores: 2 }, label: '' };
  const nodes = [plain, plain, { capacity: { memoryMb: 16_384, vcores: 8 }, label: 'gpu' }];
  const check = (memoryMb: number, vcores: number, more: Partial<Needs>) => () =>
    checkFit(
      {
        task: { memoryMb, vcores },
        driver: { memoryMb: 192, vcores: 0 },
        minimum: { memoryMb: 32, vcores: 0 },
        label: '',
        ...more,
      },
      nodes,
    );
  const gang = (count: number, onePerNode = false) =>
    ({ replicas: { kind: 'replicas', count, onePerNode } }) as const;

  test.each([
    ["members with all of their nodes' vcores", check(3904, 2, gang(2, true))],
    ['a member with a whole node', check(4096, 2, gang(1))],
    ['a task that only its label can hold', check(8192, 1, { label: 'gpu' })],
    ["a task that its queue's label may hold", check(8192, 1, { label: undefined })],
    ['a label that no node has yet', check(99_999, 1, { label: 'later' })],
  ])('%s may be submitted', (_, submit) => expect(submit).not.toThrow());

  test.each([
    [check(8192, 1, {}), /no node without a label can hold: the largest has 4 GB/],
    [
      check(512, 1, gang(5)),
      /gang of 5 .* 2 nodes without a label have 8 GB, 4 vcores .* room for 4/,
    ],
    [check(512, 1, gang(3, true)), /one per node, can never fit.* room for 2 of them\./],
    [check(4096, 1, gang(2)), /room for 1 of them beside the job's ApplicationMaster \(192 MB/],
    [check(512, 3, gang(1)), /The command needs 512 MB, 3 vcores, which no node/],
    [check(512, 1, { ...gang(2, true), label: 'gpu' }), /the one node with the label "gpu"/],
  ])('refusal %# has the numbers', (submit, message) => expect(submit).toThrow(message));
});
