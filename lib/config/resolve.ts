/** Settles each setting: a flag wins over a variable, that over the file, and that over the default. */
import { HeddleError, type Reason } from '../errors';
import { nearest } from './nearest';
import {
  type Layer,
  type Section,
  type Setting,
  type ValuesOf,
  variableOf,
  type Warn,
  type Written,
} from './section';

/** Every container has these, so a daemon that is started inside one sees them. */
const CONTAINER_VARIABLES = ['HEDDLE_RM_ADDRESSES'];

export interface Sources<Of extends Section> {
  /** Already parsed, since a bad flag is wrong usage. */
  readonly flags?: Partial<ValuesOf<Of>>;
  readonly variables: NodeJS.ProcessEnv;
  readonly file?: Layer | undefined;
}

function readVariables(section: Section, variables: NodeJS.ProcessEnv, warn: Warn): Layer {
  const keys = new Map(Object.keys(section.settings).map((key) => [variableOf(section, key), key]));
  const layer = new Map<string, Written>();
  for (const [name, value = ''] of Object.entries(variables)) {
    const [key, text] = [keys.get(name), value.trim()];
    // Shells and Compose pass on a variable that was never set as an empty one.
    if (text === '') continue;
    if (key !== undefined) layer.set(key, { text, where: name, folder: '.' });
    else if (name.startsWith(section.variablePrefix) && !CONTAINER_VARIABLES.includes(name)) {
      const meant = nearest(name, [...keys.keys()]) ?? '';
      warn(`${name} is not a setting, and is ignored. The nearest is ${meant}.`);
    }
  }
  return layer;
}

function parse(setting: Setting<unknown>, written: Written | undefined, reason: Reason): unknown {
  if (!written) return undefined;
  try {
    return setting.type.parse(written.text, written.folder);
  } catch (error) {
    if (!(error instanceof HeddleError)) throw error;
    throw new HeddleError(reason, `${written.where}: ${error.message}`);
  }
}

/** A bad value is refused even where another source overrides it: it would strike later. */
export function resolveSettings<Of extends Section>(
  section: Of,
  sources: Sources<Of>,
  warn: Warn,
): ValuesOf<Of> {
  const variables = readVariables(section, sources.variables, warn);
  const flags: Readonly<Record<string, unknown>> = sources.flags ?? {};
  const entries = Object.entries(section.settings).map(([key, setting]) => {
    const fromVariable = parse(setting, variables.get(key), 'CANNOT_START');
    const fromFile = parse(setting, sources.file?.get(key), 'BAD_FILE');
    const given = flags[key] ?? fromVariable ?? fromFile;
    if (given !== undefined || setting.default === undefined) return [key, given];
    return [key, setting.type.parse(setting.default, '.')];
  });
  return Object.fromEntries(entries) as ValuesOf<Of>;
}
