// Writes Hadoop's XML files from short descriptions.

export function configurationXml(properties) {
  const lines = Object.entries(properties).map(
    ([name, value]) => `  <property><name>${name}</name><value>${value}</value></property>`,
  );
  return ['<configuration>', ...lines, '</configuration>', ''].join('\n');
}

/** A queue is its settings by YARN's names, with its children under `queues`. */
export function capacityFile(queues, general = {}) {
  const entriesOf = (path, { queues: children, ...settings }) => [
    ...Object.entries(settings).map(([key, value]) => [`${path}.${key}`, value]),
    ...(children ? [[`${path}.queues`, Object.keys(children).join()]] : []),
    ...Object.entries(children ?? {}).flatMap(([name, child]) =>
      entriesOf(`${path}.${name}`, child),
    ),
  ];
  const entries = [...Object.entries(general), ...entriesOf('root', { queues })];
  const properties = entries.map(([key, value]) => [`yarn.scheduler.capacity.${key}`, value]);
  return { scheduler: 'capacity', queueFile: configurationXml(Object.fromEntries(properties)) };
}

export function fairFile(queues, general = {}) {
  const linesOf = ({ queues: children = {}, ...settings }) =>
    [
      ...Object.entries(settings).map(([key, value]) => `<${key}>${value}</${key}>`),
      ...Object.entries(children).flatMap(([name, child]) => [
        `<queue name="${name}">`,
        ...linesOf(child),
        '</queue>',
      ]),
    ].map((line) => `  ${line}`);
  const lines = ['<allocations>', ...linesOf({ ...general, queues }), '</allocations>', ''];
  return { scheduler: 'fair', queueFile: lines.join('\n') };
}

export const DOMINANT_RESOURCE = {
  'resource-calculator': 'org.apache.hadoop.yarn.util.resource.DominantResourceCalculator',
};
