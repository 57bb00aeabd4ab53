/** Hadoop's `<configuration>` files: named values, which may refer to each other. */
import { homedir, userInfo } from 'node:os';
import { nearest } from '../../lib/config/nearest';
import { quote } from '../../lib/errors';
import { refuse, shown, type Warnings } from '../warnings';
import type { Element } from './document';
import type { Value } from './values';

const PROPERTY_PARTS = ['name', 'value', 'final', 'description', 'source', 'tag'];
const LONGEST_NAME = 4096;
const MOST_SUBSTITUTIONS = 1000;
const LONGEST_VALUE = 1024 * 1024;

/** Of yarn-default.xml, the values that sites' own values commonly refer to. */
const DEFAULTS = new Map([
  ['yarn.resourcemanager.hostname', '0.0.0.0'],
  ['yarn.nodemanager.hostname', '0.0.0.0'],
  ['yarn.resourcemanager.max-completed-applications', '1000'],
  ['yarn.scheduler.minimum-allocation-mb', '1024'],
  ['yarn.scheduler.maximum-allocation-mb', '8192'],
]);

/** Its text is as written, with no `${name}` replaced. */
export interface Property extends Value {
  readonly final: boolean;
}

function readProperty(element: Element, warnings: Warnings): Property | undefined {
  const parts = new Map<string, Element>();
  for (const child of element.children) {
    const [name, earlier] = [child.name, parts.get(child.name)];
    if (!PROPERTY_PARTS.includes(name)) ignore(child, PROPERTY_PARTS, warnings);
    else if (earlier && (name === 'name' || name === 'value')) {
      const lost = quote(earlier.text.trim());
      warnings.add(child.where, `This property has a second <${name}>, so ${lost} is ignored.`);
    }
    parts.set(name, child);
  }
  const part = (name: string): string => parts.get(name)?.text ?? element.attributes[name] ?? '';
  const where = (parts.get('name') ?? element).where;
  const name = part('name').trim();
  if (name.length > LONGEST_NAME)
    refuse(where, `This name is longer than ${LONGEST_NAME} characters.`);
  if (name !== '')
    return { name, text: part('value'), final: part('final').trim() === 'true', where };
  if (part('value').trim() !== '')
    warnings.add(where, 'This property has no name, and is ignored.');
  return undefined;
}

/** Warns of an element that means nothing where it stands. */
export function ignore(element: Element, known: readonly string[], warnings: Warnings): void {
  const advice = warnings.full ? '' : ` The nearest is <${nearest(element.name, known) ?? ''}>.`;
  warnings.add(
    element.where,
    `<${shown(element.name)}> is not known here, and is ignored.${advice}`,
  );
}

/** In the order of the file, repeats included. */
export function propertiesIn(configuration: Element, warnings: Warnings): Property[] {
  return configuration.children.flatMap((child) => {
    if (child.name === 'configuration') return propertiesIn(child, warnings);
    if (child.name === 'property') return readProperty(child, warnings) ?? [];
    ignore(child, ['property'], warnings);
    return [];
  });
}

function fromOutside(name: string): string | undefined {
  const [, variable, emptyToo, fallback] = /^env\.(\w+)(?:(:?)-(.*))?$/.exec(name) ?? [];
  if (variable !== undefined) {
    const value = Object.hasOwn(process.env, variable) ? process.env[variable] : undefined;
    return value === undefined || (value === '' && emptyToo === ':') ? fallback : value;
  }
  if (name === 'user.name') return process.env.USER ?? userInfo().username;
  return name === 'user.home' ? homedir() : undefined;
}

/** Remembers which keys were asked for, so that the rest can be named. */
export class Configuration {
  private readonly byName = new Map<string, Property>();
  private readonly asked = new Set<string>();

  /** A later property replaces an earlier one, unless that is final or the later one is empty. */
  constructor(properties: readonly Property[], warnings?: Warnings) {
    for (const property of properties) {
      const earlier = this.byName.get(property.name);
      if (!earlier || earlier.text === '') this.byName.set(property.name, property);
      else if (property.text !== '') {
        const [kept, lost] = earlier.final ? [earlier, property] : [property, earlier];
        this.byName.set(property.name, kept);
        if (kept.text.trim() === lost.text.trim()) continue;
        const winner = `${earlier.final ? 'final' : 'later'} one at ${kept.where}`;
        warnings?.add(lost.where, `This value of ${shown(lost.name)} gives way to the ${winner}.`);
      }
    }
  }

  get properties(): Property[] {
    return [...this.byName.values()];
  }

  /** Those that say something, and that nobody has asked for. */
  get leftovers(): Property[] {
    return this.properties.filter(({ name, text }) => !this.asked.has(name) && text.trim() !== '');
  }

  /** Even if it is blank or empty. */
  written(name: string): Value | undefined {
    this.asked.add(name);
    const property = this.byName.get(name);
    return property && { name, where: property.where, text: this.expand(property) };
  }

  /** A blank value is no value. */
  get(name: string): Value | undefined {
    const value = this.written(name);
    return value?.text.trim() === '' ? undefined : value;
  }

  /** A name that nothing defines stays as it is written. */
  private expand({ name, text, where }: Property): string {
    let substitutions = 0;
    let length = 0;
    const substitute = (part: string, open: readonly string[]): string =>
      part.replace(/\$\{([^${}\s]+)\}/g, (reference, variable: string) => {
        if (open.includes(variable)) refuse(where, `${shown(reference)} refers to itself.`);
        this.asked.add(variable);
        const found =
          fromOutside(variable) ?? this.byName.get(variable)?.text ?? DEFAULTS.get(variable);
        if (found === undefined) return reference;
        length += found.length;
        if (++substitutions > MOST_SUBSTITUTIONS || length > LONGEST_VALUE || open.length > 20) {
          refuse(where, `The \${…} references in ${shown(name)} expand to too much.`);
        }
        return substitute(found.trim(), [...open, variable]);
      });
    return substitute(text, [name]);
  }
}
