import { readHostList, readTopologyTable } from '.';
import { badFile } from './testing/files';

describe('a topology table', () => {
  const read = (text) => readTopologyTable({ name: 't', text });

  test('has two columns or three, with comments and any spacing', () => {
    const { racks, warnings } = read(
      '# racks\r\n\r\n Node1 \t/a/1 # new\r\n10.0.0.2 node2 /b\r\nfe80::1,/c',
    );
    expect(Object.fromEntries(racks)).toEqual({
      node1: '/a/1',
      '10.0.0.2': '/b',
      node2: '/b',
      'fe80::1': '/c',
    });
    expect(warnings).toEqual([]);
  });

  test('warns of a host that moves, and of a rack with no slash', () => {
    const { racks, warnings } = read('n /a\nn b\n');
    expect(racks.get('n')).toBe('/b');
    expect(warnings).toEqual([
      't, line 2: n was in /a above. /b wins.',
      't, line 2: These racks are read with a "/" in front: b.',
    ]);
  });

  test.each(['n2', '/a n2', '10.0.0.2 n2 b'])('refuses the line %j', (line) => {
    expect(() => read(`n1 /a\n${line}`)).toThrow(/^t, line 2: .* is not a host and its rack/);
  });
});

describe('a host list', () => {
  const read = (text) => readHostList({ name: 'h', text });
  const timeouts = async (text) =>
    (await read(text)).hosts.map(({ name, timeoutSeconds }) => [name, timeoutSeconds]);

  test('is plain words', async () => {
    expect((await timeouts('# out\r\nA b # c\n\n10.0.0.1\na')).map(([name]) => name)).toEqual([
      'a',
      'b',
      '10.0.0.1',
    ]);
    expect(await timeouts('')).toEqual([]);
  });

  test('or XML with timeouts', async () => {
    const hosts =
      '<host><name>a</name></host><host><name> b, c </name><timeout> -1 </timeout></host>';
    expect(await timeouts(`<hosts>${hosts}</hosts>`)).toEqual([
      ['a', undefined],
      ['b', -1],
      ['c', -1],
    ]);
  });

  test('names a misspelt element', async () => {
    const { warnings } = await read(
      '<hosts><host><name>a</name>\n<timout>5</timout></host></hosts>',
    );
    expect(warnings).toEqual([expect.stringMatching(/line 2: <timout> .* nearest is <timeout>/)]);
  });

  test.each([
    ['a\nb/c', /line 2: "b\/c" is not a host/],
    ['<hosts>\n<host/></hosts>', /line 2: .*no <name>/],
    [
      '<hosts><host><name>a</name>\n<timeout>soon</timeout></host></hosts>',
      /line 2: timeout is "soon"/,
    ],
  ])('refuses %j', async (text, message) => {
    await expect(read(text)).rejects.toMatchObject(badFile(message));
  });
});
