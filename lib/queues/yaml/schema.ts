/** The JSON Schema of the queue file, for editors. schema/queues.schema.json is a copy of it. */
import { QUEUE_NAME } from '../problems';
import type { JsonSchema } from './codec';
import { FILE, SETTINGS, TREE_KEYS } from './keys';
import { AMOUNTS, NAME } from './values';

const reference = (name: string): JsonSchema => ({ $ref: `#/definitions/${name}` });

function treeKey(key: keyof typeof TREE_KEYS, definition: string): JsonSchema {
  return { description: TREE_KEYS[key], allOf: [reference(definition)] };
}

function queueWith(properties: Record<string, JsonSchema>): JsonSchema {
  const settings = Object.keys(SETTINGS.properties).map((key) => [key, reference(key)] as const);
  const mapping = {
    type: 'object',
    properties: { ...Object.fromEntries(settings), ...properties },
    additionalProperties: false,
  };
  const [capacityAlone] = AMOUNTS.schema.anyOf as JsonSchema[];
  return { anyOf: [mapping, capacityAlone, { type: 'null' }] };
}

export function queueFileSchema(): JsonSchema {
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Heddle queue file',
    type: 'object',
    properties: {
      queues: treeKey('queues', 'queues'),
      root: treeKey('root', 'queue'),
      defaults: treeKey('defaults', 'leaf'),
      ...FILE.properties,
    },
    additionalProperties: false,
    definitions: {
      queues: {
        type: ['object', 'array', 'null'],
        // Validators differ on Unicode classes.
        propertyNames: { pattern: QUEUE_NAME.source.replace(String.raw`\p{C}`, '') },
        additionalProperties: reference('queue'),
        items: NAME.schema,
      },
      queue: queueWith({
        queues: treeKey('queues', 'queues'),
        template: treeKey('template', 'leaf'),
      }),
      leaf: queueWith({}),
      ...SETTINGS.properties,
    },
  };
}
