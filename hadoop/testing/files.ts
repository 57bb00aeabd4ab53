import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseYaml } from '../../lib/config/yaml-file';
import { entitleChildren, entitleRoot, floorResource } from '../../lib/queues/capacities';
import { queuesByPath } from '../../lib/queues/check-placement';
import type { QueueConfig, QueuesConfig } from '../../lib/queues/config';
import { readQueueYaml } from '../../lib/queues/yaml/read';
import { writeQueueYaml } from '../../lib/queues/yaml/write';
import type { Resource } from '../../lib/resources';
import { readYarnSite } from '..';

export type Properties = Record<string, string | number | boolean>;

/** The first property is on line 2, and each has one line. */
export function configuration(properties: Properties, prefix = '') {
  const lines = Object.entries(properties).map(
    ([name, value]) => `<property><name>${prefix}${name}</name><value>${value}</value></property>`,
  );
  return ['<configuration>', ...lines, '</configuration>'].join('\n');
}

export function siteOf(properties: Properties, name = 'site.xml') {
  return readYarnSite({ name, text: configuration(properties) });
}

/** What `config convert` writes for these queues, read again. */
export function throughYaml(config: QueuesConfig) {
  const warn = (message: string) => {
    if (message.includes('is not a')) throw new Error(message);
  };
  return readQueueYaml(parseYaml(writeQueueYaml(config), 'converted.yaml'), warn).config;
}

export function queueAt({ root }: QueuesConfig, path: string) {
  return queuesByPath(root).get(path)!;
}

/** Each queue's guarantee and maximum, by path. */
export function entitlements({ scheduler, root }: QueuesConfig, total: Resource) {
  const found: Record<string, { guaranteed: Resource; maximum: Resource }> = {};
  const visit = (
    queue: QueueConfig,
    path: string,
    own = entitleRoot(scheduler, total, root.settings),
  ) => {
    found[path] = { guaranteed: floorResource(own.guaranteed), maximum: own.maximum };
    const children = queue.children ?? [];
    const parts = entitleChildren(
      scheduler,
      total,
      own,
      children.map(({ settings }) => settings),
    );
    children.forEach((child, index) => visit(child, `${path}.${child.name}`, parts[index]));
  };
  visit(root, 'root');
  return found;
}

/** Returns a function that writes a file into a folder of the running test's own. */
export function useFolder() {
  let folder: string;
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'heddle-hadoop-'));
  });
  afterEach(() => rmSync(folder, { recursive: true }));
  return (name: string, content: string | Buffer) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
}

export function badFile(message: RegExp) {
  return { reason: 'BAD_FILE', message: expect.stringMatching(message) };
}
