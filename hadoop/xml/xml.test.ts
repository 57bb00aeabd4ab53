import { readTextFile } from '../../lib/text-file';
import { hadoopFileKind, LARGEST_FILE_BYTES } from '..';
import { badFile, configuration, useFolder } from '../testing/files';
import { Warnings } from '../warnings';
import { Configuration, propertiesIn } from './configuration';
import { readDocument } from './document';

const write = useFolder();

async function read(text, name = 'f.xml') {
  const warnings = new Warnings(name);
  const document = await readDocument({ name, text }, 'configuration');
  const properties = new Configuration(propertiesIn(document, warnings), warnings);
  return { get: (key) => properties.get(key), warnings: warnings.list() };
}
const readPath = async (path) => read(await readTextFile(path, LARGEST_FILE_BYTES), path);
const inside = (body) =>
  `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">\n${body}\n</configuration>`;
const property = (name, value, more = '') =>
  `<property><name>${name}</name><value>${value}</value>${more}</property>`;

describe('a file as people save it', () => {
  const body = `<!-- é -->\n${configuration({ other: 1, owner: 'Zoë' })}`;
  const declared = (encoding) => `<?xml version="1.0" encoding="${encoding}"?>\n${body}`;
  const plain = declared('UTF-8');

  test.each([
    ['plain', plain],
    ['with a BOM', `\ufeff${plain}`],
    ['with CRLF', plain.replaceAll('\n', '\r\n')],
    ['with CR', plain.replaceAll('\n', '\r')],
    ['with spaces before the declaration', `  ${plain}`],
    ['in UTF-16', Buffer.from(`\ufeff${declared('UTF-16')}`, 'utf16le')],
    ['in UTF-16 that says UTF-8', Buffer.from(`\ufeff${plain}`, 'utf16le').swap16()],
    ['in UTF-16 with no BOM', Buffer.from(declared('UTF-16LE'), 'utf16le')],
    ['in UTF-8 that says UTF-16', declared('UTF-16')],
    ['in Latin-1', Buffer.from(declared('ISO-8859-1'), 'latin1')],
  ])('%s', async (_, content) => {
    const path = write('f.xml', content);
    expect((await readPath(path)).get('owner')).toEqual({
      name: 'owner',
      text: 'Zoë',
      where: `${path}, line 5`,
    });
  });

  test('an encoding that does not exist is named', async () => {
    const path = write('f.xml', declared('klingon'));
    await expect(readPath(path)).rejects.toMatchObject(badFile(/line 1: The encoding klingon/));
  });
});

describe('properties', () => {
  test('names are trimmed, and stray text and comments are nothing', async () => {
    const { get, warnings } = await read(
      inside(
        '# note\n<property> # note <name>\n a \n</name><value>1<!-- 2 --><![CDATA[<3]]></value></property><property name="b" value="2"/>',
      ),
    );
    expect([get('a')?.text, get('b')?.text, warnings]).toEqual(['1<3', '2', []]);
  });

  test('the last value wins, unless an earlier one is final or it is empty', async () => {
    const final = '<final>true</final>';
    const lines = [
      property('a', 1),
      property('a', 2),
      property('b', 1, final),
      property('b', 2),
      property('a', ''),
    ];
    const { get, warnings } = await read(inside(lines.join('\n')));
    expect([get('a')?.text, get('b')?.text]).toEqual(['2', '1']);
    expect(warnings).toEqual([
      'f.xml, line 2: This value of a gives way to the later one at f.xml, line 3.',
      'f.xml, line 5: This value of b gives way to the final one at f.xml, line 4.',
    ]);
  });

  test('a misspelt element is named with the nearest real one', async () => {
    const { warnings } = await read(
      inside('<property><name>a</name><vaule>1</vaule></property>\n<propety/>'),
    );
    expect(warnings).toEqual([
      expect.stringMatching(/line 2: <vaule> .* nearest is <value>/),
      expect.stringMatching(/line 3: <propety> .* nearest is <property>/),
    ]);
  });

  test('references are replaced, and an unknown one stays', async () => {
    const a =
      '${b}/${unknown}/$HOME/${env.PATH}/${env.HEDDLE_NOT_SET:-x}/${yarn.resourcemanager.hostname}';
    const { get } = await read(configuration({ a, b: '${c}', c: 3 }));
    expect(get('a')?.text).toBe(`3/\${unknown}/$HOME/${process.env.PATH}/x/0.0.0.0`);
  });

  test('references that loop or multiply are refused', async () => {
    const levels = Array.from({ length: 12 }, (_, level) => [
      `v${level}`,
      `\${v${level + 1}}`.repeat(10),
    ]);
    const { get } = await read(
      configuration({ a: '${b}', b: '${a}', ...Object.fromEntries(levels) }),
    );
    expect(() => get('a')).toThrow('f.xml, line 2: ${a} refers to itself.');
    expect(() => get('v0')).toThrow(/line 4: .* expand to too much/);
  });
});

describe('bad XML', () => {
  const entity = (declaration) =>
    `<!DOCTYPE configuration [${declaration}]>\n${inside(property('a', '&e;'))}`;

  test.each([
    [
      'a missing end tag',
      inside('<property>\n<name>a</property>'),
      /line 3: .*end tag for element name/,
    ],
    [
      'a fault after emoji',
      inside(`<!-- ${'🙂'.repeat(40)} -->\n\n<a b>`),
      /line 4: .*not well-formed/,
    ],
    ['a bare ampersand', inside(property('a', 'b&c')), /line 2: .*"&amp;"/],
    [
      'a declared entity',
      entity('<!ENTITY e "&f;&f;"><!ENTITY f "x">'),
      /line 3: .*&e;.*expands no entity/,
    ],
    [
      'an external entity',
      entity('<!ENTITY e SYSTEM "other.xml">'),
      /line 3: .*&e;.*expands no entity/,
    ],
    ['nothing', '', /line 1: .*Root element is missing/],
    ['another root', '\n<project/>', /line 2: .*<project>.*<configuration>/],
    ['deep nesting', inside('<a>'.repeat(200) + '</a>'.repeat(200)), /more than 100 deep/],
    ['endless nesting', '<a>'.repeat(200_000), /more than 100 deep/],
    ['an endless name', inside(property('a.'.repeat(3000), 1)), /line 2: .*longer than 4096/],
    ['too much', ' '.repeat(LARGEST_FILE_BYTES + 1), /larger than the limit/],
  ])('%s', async (_, text, message) => {
    await expect(read(text)).rejects.toMatchObject(badFile(message));
  });

  test('warnings are bounded, and hold no control characters', async () => {
    const repeats = Array.from({ length: 500 }, (_, value) => property('a&#10;b', value));
    const { warnings } = await read(inside(repeats.join('\n')));
    expect(warnings).toHaveLength(201);
    expect(warnings.join()).not.toContain('\n');
  });
});

describe('XInclude', () => {
  test('a local file is read, with its own name and lines', async () => {
    const part = write('part.xml', configuration({ a: 1 }));
    const fallback = `<xi:include href="none.xml"><xi:fallback>${property('b', 2)}</xi:fallback></xi:include>`;
    const { get } = await readPath(
      write('f.xml', inside(`<xi:include href="part.xml"/>${fallback}`)),
    );
    expect([get('a')?.where, get('b')?.text]).toEqual([`${part}, line 2`, '2']);
  });

  test.each([
    ['href="hdfs:///part.xml"', /line 2: .*"hdfs:\/\/\/part.xml" is refused/],
    ['href="none.xml"', /line 2: XInclude: Cannot read .*none.xml/],
    ['href="f.xml"', /include itself/],
    ['href="f.xml" xpointer="a"', /whole XML file/],
  ])('%s is refused', async (attributes, message) => {
    const path = write('f.xml', inside(`<xi:include ${attributes}/>`));
    await expect(readPath(path)).rejects.toMatchObject(badFile(message));
  });
});

test.each([
  [
    'capacity-xml',
    configuration({ 'yarn.scheduler.capacity.root.queues': 'a', 'yarn.acl.enable': true }),
  ],
  ['yarn-site', configuration({ 'yarn.scheduler.capacity.x': 1, 'yarn.a': 1, 'yarn.b': 1 })],
  ['yarn-site', '<configuration/>'],
  ['fair-xml', '<?xml version="1.0"?><!-- <configuration> --><allocations/>'],
  ['host-list', '<hosts/>'],
  ['host-list', '# out\nnode1\nnode2 node3\n'],
  ['topology', '# racks\n10.0.0.1 node1 /a\n'],
  [undefined, 'scheduler: fair\n'],
  [undefined, 'queues:\n  a: {}\n'],
  [undefined, '---\nqueues: {}\n'],
  [undefined, '{"queues":{}}'],
  [undefined, ''],
])('tells %s by content: %j', async (kind, text) => {
  expect(await hadoopFileKind({ name: 'file', text })).toBe(kind);
});
