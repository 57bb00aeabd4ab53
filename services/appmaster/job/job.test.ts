import { taskResult } from '../testing/results';
import { checkCommandJob, type CommandJob, JOB_LIMITS } from './command-job';
import { checkFit } from './fit';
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
  [{ maxExecutors: 0 }, /at least one executor/],
  [{ retries: -1 }, /retries/],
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
      memories.map((memoryMb) => ({ memoryMb, vcores: 1 })),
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
