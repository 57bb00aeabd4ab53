import fc from 'fast-check';
import { checkQueues } from '../check';
import { ANY_QUEUES } from '../testing/arbitrary';
import { readYaml, schemaErrors } from '../testing/yaml';
import { writeQueueYaml } from './write';

test('any valid configuration is read back as it was, from a file that the schema accepts', () => {
  const valid = ANY_QUEUES.filter((config) =>
    checkQueues(config).every(({ severity }) => severity !== 'error'),
  );
  fc.assert(
    fc.property(valid, (config) => {
      const text = writeQueueYaml(config);
      expect(readYaml(text).config).toEqual(config);
      expect(schemaErrors(text)).toEqual([]);
    }),
    { seed: 3, numRuns: 300, endOnFailure: true },
  );
});

test('leaves out defaults and inherited values, and states what leaves share once', () => {
  const { config } = readYaml(
    'preemption: {enabled: true, grace: 15s}',
    'placement: ["%specified", a]',
    'queues:',
    '  a: {capacity: 60%, maximum: 100%, am-share: 10%, state: running}',
    '  b:',
    '    max-lifetime: 90m',
    '    queues:',
    '      c: {am-share: 0.1, max-lifetime: 5400s, capacity: {memory: 2048, vcores: 2}}',
    '      d: {am-share: 0.1}',
  );
  expect(writeQueueYaml(config).split('\n')).toEqual([
    'scheduler: capacity',
    'preemption: true',
    'default-queue: a',
    'defaults: {am-share: 0.1}',
    'queues:',
    '  a: {capacity: 60%}',
    '  b:',
    '    max-lifetime: 1h30m',
    '    queues:',
    '      c: {capacity: {memory: 2g, vcores: 2}}',
    '      d: {}',
    '',
  ]);
});
