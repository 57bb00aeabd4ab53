import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HeddleError } from '../../../lib/errors';
import { SILENT_LOGGER } from '../../../lib/logger';
import type { AuditEntry } from '../../../lib/protocol/audit';
import { signToken } from '../../../lib/tokens';
import { AuditLog } from './audit-log';

const ADA = { kind: 'user', user: 'ada', serial: 1 } as const;
const APPLICATION = 'application_1_0001';
let folder: string;
let log: AuditLog;

beforeEach(() => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
  folder = mkdtempSync(join(tmpdir(), 'heddle-audit-'));
  log = new AuditLog(folder, 2 ** 21, SILENT_LOGGER);
});
afterEach(() => {
  log.close();
  jest.useRealTimers();
  rmSync(folder, { recursive: true });
});

function call(operation: string, fields: object = {}, failure?: HeddleError) {
  jest.setSystemTime(Date.now() + 1);
  log.settle({ operation, identity: ADA, peer: '10.0.0.1:5', ...fields } as never, failure);
}

const kill = (diagnostics = '') =>
  call('ForceKillApplication', { request: { applicationId: APPLICATION, diagnostics } });
const knock = (peer: string) =>
  call('GetApplications', { identity: undefined, peer }, new HeddleError('MISSING_TOKEN', 'No.'));

async function read(filter = {}) {
  const entries: AuditEntry[] = [];
  for await (const entry of log.read(filter)) entries.push(entry);
  return entries.reverse();
}

test('it takes changes, denials and calls that it does not know, in order, and can be searched', async () => {
  const denied = new HeddleError('ACCESS_DENIED', 'Not yours.');
  call('GetApplicationReport');
  call('GetApplicationReport', {}, new HeddleError('APPLICATION_NOT_FOUND', 'Gone.'));
  kill('why');
  call('ReadLog', { request: { containerId: 'container_e01_1_0001_01_000001' } }, denied);
  call('SomethingNew', { request: { password: 'hunter2' } });
  const sinceMs = Date.now();
  knock('10.0.0.2:7');
  expect(await read()).toMatchObject([
    {
      user: 'ada',
      peer: '10.0.0.1:5',
      target: APPLICATION,
      outcome: 'OK',
      detail: 'diagnostics="why"',
    },
    { operation: 'ReadLog', outcome: 'ACCESS_DENIED', detail: 'Not yours.' },
    { operation: 'SomethingNew', detail: '' },
    { user: '', credential: 'none', outcome: 'MISSING_TOKEN' },
  ]);
  const filters = [
    { target: APPLICATION },
    { user: 'ada' },
    { operation: 'kill' },
    { refusedOnly: true },
    { sinceMs },
  ];
  expect((await Promise.all(filters.map(read))).map(({ length }) => length)).toEqual([
    2, 3, 1, 2, 2,
  ]);
});

test("a user's text forges no line and carries no token", async () => {
  const token = signToken(ADA, { keyId: 1, secret: Buffer.from('k') });
  const text = `"}\n{"user":"root"}\r\u2028\u0085\u001b[2J ${token}`;
  call('ForceKillApplication', {
    request: { applicationId: `application_${text}`, diagnostics: text },
  });
  expect(readFileSync(join(folder, 'applications.jsonl'), 'utf8')).toMatch(/^[ -~]+\n$/);
  expect(await read()).toMatchObject([
    { target: `application_${text.replace(token, '(hidden)')}` },
  ]);
});

test('a flood from many addresses is counted in full, within bounds, and pushes nothing out', async () => {
  kill();
  for (let index = 0; index < 3000; index++) knock(`10.1.${index % 7}.${index % 250}:${index}`);
  jest.advanceTimersByTime(60_000);
  const flood = await read({ refusedOnly: true });
  expect(flood.length).toBeLessThanOrEqual(1201);
  expect(flood.reduce((sum, { count }) => sum + count, 0)).toBe(3000);
  for (let minute = 0; minute < 2; minute++) {
    for (let index = 0; index < 1000; index++) knock(`10.2.0.${index % 100}:1`);
    jest.advanceTimersByTime(60_000);
  }
  const names = readdirSync(folder).filter((name) => name.startsWith('strangers'));
  expect(names).toHaveLength(4);
  for (const name of names) expect(statSync(join(folder, name)).size).toBeLessThanOrEqual(2 ** 17);
  const all = await read();
  expect(all[0]).toMatchObject({ operation: 'ForceKillApplication' });
  expect(all.filter(({ outcome }) => outcome === 'BAD_FILE')).toEqual([]);
});

test('a torn line and entries that could not be written are reported, and the rest is kept', async () => {
  kill('first');
  log.close();
  appendFileSync(join(folder, 'applications.jsonl'), '{"time":"20');
  log = new AuditLog(folder, 2 ** 21, SILENT_LOGGER);
  kill('second');
  mkdirSync(join(folder, 'cluster.jsonl'));
  call('AddUser');
  call('AddUser');
  rmSync(join(folder, 'cluster.jsonl'), { recursive: true });
  call('RevokeUser');
  expect(await read()).toMatchObject([
    { detail: 'diagnostics="first"' },
    { operation: 'AuditLog', detail: expect.stringContaining('damaged') },
    { detail: 'diagnostics="second"' },
    { operation: 'AuditLog', count: 2 },
    { operation: 'RevokeUser' },
  ]);
});
