/** What a user sees for a mistake that needs no cluster to find. */
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { formatClientFile } from '../lib/credentials';
import { VERSION } from '../lib/package';
import { type CommandResult, heddle, scratchFile } from './support';

function expectRefusal(result: CommandResult, status: number, cause: RegExp) {
  expect(result).toMatchObject({ status, stdout: '', stderr: expect.stringMatching(cause) });
  expect(result.stderr).toMatch(/^heddle: (.*\n){1,3}$/);
}

test.each([
  ['run', 2, /program[^]*heddle run --help/],
  ['run --memory lots true', 2, /--memory.*not a size like 512m/],
  ['run --memroy 1g true', 2, /Did you mean --memory/],
  ['run --timeout 30 true', 2, /not a duration like/],
  ['run --array 1-2 --each-line f true', 2, /cannot be used with/],
  ['run --local --detach true', 2, /--local.*--detach/],
  ['run --executors 2 true', 2, /--array, --each-line or --each-file/],
  ['run --speculate --replicas 2 true', 2, /--speculate.*--array, --each-line or --each-file/],
  ['run --array 1-999999999999 true', 2, /number of tasks.*limit/],
  ['run --file .#../up true', 2, /not a path inside/],
  ['run --file absent.txt true', 1, /absent.txt: no such file/],
  ['run --each-line absent.txt true', 1, /absent.txt: no such file/],
  ['run --each-line - true', 1, /stdin has no lines/],
  ['run true', 125, /No cluster found.*--local/],
  ['status 17', 2, /not an application id/],
  ['apps --state done', 2, /FINISHED/],
])('heddle %s ends with %d', async (line, status, cause) => {
  expectRefusal(await heddle(line.split(' ')), status, cause);
});

test('an oversized command is refused', async () => {
  const args = Array<string>(6).fill('x'.repeat(100_000));
  expectRefusal(await heddle(['run', 'echo', ...args]), 2, /command.*above the limit/);
});

test('a damaged client file is named, and its token is not shown', async () => {
  const file = scratchFile('client.json', '{"token": "secret-text", "addresses": [');
  const result = await heddle(['--cluster', file, 'apps']);
  expectRefusal(result, 1, /client\.json is not a usable client file/);
  expect(result.stderr).not.toMatch('secret-text');
});

test('a cluster that is down is named', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  await once(server.close(), 'close');
  const content = formatClientFile({
    addresses: [address],
    adminAddresses: [],
    applicationMasterAddresses: [],
    token: 'unused',
  });
  const result = await heddle(['run', '--cluster', scratchFile('client.json', content), 'true']);
  expectRefusal(result, 125, new RegExp(`Cannot reach ${address}.*heddle local`));
});

test('--version prints the release, and the help of each command has an example', async () => {
  expect(await heddle(['--version'])).toMatchObject({ status: 0, stdout: `${VERSION}\n` });
  const names = ['run', 'attach', 'wait', 'logs', 'apps', 'status', 'kill', 'nodes'];
  const helps = await Promise.all(names.map((name) => heddle([name, '--help'])));
  for (const [position, { status, stdout }] of helps.entries()) {
    expect(status).toBe(0);
    expect(stdout).toMatch(new RegExp(`Examples?:\n.*heddle ${names[position]}`));
  }
});
