import { taskResult } from '../testing/results';
import { checkCommandJob, type CommandJob, JOB_LIMITS } from './command-job';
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
