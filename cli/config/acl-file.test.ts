import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatAcl } from '../../lib/protocol/acl';
import { loadAclFile } from './acl-file';
import { readConfigFile } from './files';

const folder = mkdtempSync(join(tmpdir(), 'heddle-acls-'));
const path = join(folder, 'acls');
afterAll(() => rmSync(folder, { recursive: true }));

async function load(content: string | Buffer) {
  writeFileSync(path, content);
  const { admins, defaultView, groupsByUser, warnings } = await loadAclFile(path);
  return [formatAcl(admins), formatAcl(defaultView), Object.fromEntries(groupsByUser), ...warnings];
}

const site = (properties: Record<string, string>) =>
  `<configuration>${Object.entries(properties)
    .map(([name, value]) => `\n<property><name>${name}</name><value>${value}</value></property>`)
    .join('')}</configuration>`;

const YAML = 'admins: [ada, "@ops"]\ngroups:\n  ops: [bob]\n  lab: bob, eve';

test.each([
  YAML,
  Buffer.from(`\ufeff${YAML.replaceAll('\n', '\r\n')}`, 'utf16le'),
  YAML.replace('[ada, "@ops"]', 'ada, @ops'),
  YAML.replace('[ada, "@ops"]', '{users: [ada], groups: ops}'),
  site({
    'yarn.admin.acl': 'ada ops',
    'hadoop.user.group.static.mapping.overrides': 'bob=ops,lab; eve=lab;',
  }),
])('%#: each way to write it means the same', async (content) => {
  expect(await load(content)).toEqual([
    'ada,@ops',
    'nobody',
    { bob: ['ops', 'lab'], eve: ['lab'] },
  ]);
});

test.each([
  ['', /line 1: The file is empty/],
  ['admins: ada\ndefault-veiw: everyone', /line 2: .* The nearest is default-view/],
  ['admins: everyone', /line 1: admins cannot be everyone/],
  ['admins: ada bob', /line 1: admins: "ada bob" is not an ACL/],
  ['admins: {user: [ada]}', /line 1: .* The nearest is users/],
  ['groups:\n  lab:\n    - ada\n    - "@ops"', /line 4: lab: "@ops" is not a user name/],
  ['groups:\n  lab: {members: [ada]}', /line 2: lab must be a list of names/],
  ['queues:\n  a: {}', /reads as a queue file, but --acls takes/],
  [site({ 'yarn.admin.acl': 'a/b' }), /line 2: yarn.admin.acl: "a\/b" is not a user name/],
])('%j is refused', async (content, message) => {
  await expect(load(content)).rejects.toThrow(message);
});

test("YARN's default of * makes nobody an admin, and says so", async () => {
  expect(await load(site({ 'yarn.admin.acl': '*' }))).toEqual([
    ...['nobody', 'nobody', {}],
    expect.stringMatching(/line 2: yarn.admin.acl is \*, which is not honoured/),
  ]);
});

test('`groups` alone is told from that of a job file', async () => {
  writeFileSync(path, 'groups:\n  lab: [ada]');
  expect((await readConfigFile(path)).kind).toBe('acl-yaml');
  writeFileSync(path, 'groups:\n  lab: {command: ls}');
  expect((await readConfigFile(path)).kind).toBe('job-yaml');
});
