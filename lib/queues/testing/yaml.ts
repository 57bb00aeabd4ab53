import Ajv from 'ajv';
import { parse } from 'yaml';
import { parseYaml } from '../../config/yaml-file';
import { queuesByPath } from '../check-placement';
import { readQueueYaml } from '../yaml/read';
import { queueFileSchema } from '../yaml/schema';

/** Reads the lines as the file q.yaml. */
export function readYaml(...lines: string[]) {
  const warnings: string[] = [];
  const file = parseYaml(lines.join('\n'), 'q.yaml');
  const { config } = readQueueYaml(file, (warning) => void warnings.push(warning));
  const queues = queuesByPath(config.root);
  return { config, warnings, queue: (path: string) => queues.get(path)! };
}

const validate = new Ajv().compile(queueFileSchema());

/** What an editor would object to. */
export function schemaErrors(text: string) {
  return validate(parse(text)) ? [] : validate.errors;
}
