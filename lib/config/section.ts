/** How a daemon's settings are declared. A key is also its flag, and gives its variable's name. */
import type { ValueType } from './values';

export interface Setting<Value> {
  readonly type: ValueType<Value>;
  readonly description: string;
  /** As a person would write it. Without one, the value may be undefined. */
  readonly default?: string;
  /** For people, where the default depends on the machine or on other settings. */
  readonly whenUnset?: string;
}

export interface Section {
  /** Its key in a configuration file. */
  readonly name: string;
  readonly variablePrefix: string;
  readonly settings: Readonly<Record<string, Setting<unknown>>>;
}

type ValueOf<Declared> =
  Declared extends Setting<infer Value>
    ? Declared extends { readonly default: string }
      ? Value
      : Value | undefined
    : never;

export type ValuesOf<Of extends Section> = {
  readonly [Key in keyof Of['settings']]: ValueOf<Of['settings'][Key]>;
};

/** A value as it was written, before it is understood. */
export interface Written {
  readonly text: string;
  /** Begins an error message: "heddle.yaml, line 3: memory". */
  readonly where: string;
  /** Where a relative path starts. */
  readonly folder: string;
}

/** What one source says, by key. */
export type Layer = ReadonlyMap<string, Written>;

export type Warn = (message: string) => void;

export function variableOf(section: Section, key: string): string {
  return section.variablePrefix + key.toUpperCase().replaceAll('-', '_');
}

export function describeDefault(setting: Setting<unknown>): string | undefined {
  return setting.default ?? setting.whenUnset;
}
