import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Dataset, define } from '../index';
import { LocalBackend } from './local-backend';

export function range(length: number) {
  return [...Array(length).keys()];
}

/** A new backend for each test of the file. */
export function useBackend() {
  const fixture = {
    backend: undefined as unknown as LocalBackend,
    /** Runs an action on what `build` makes in a definition. */
    act: <T, Result>(build: () => Dataset<T>, action: (dataset: Dataset<T>) => Promise<Result>) => {
      const built = define(build);
      return fixture.backend.submit({ built }, () => action(built()));
    },
    collect: <T>(build: () => Dataset<T>) => fixture.act(build, (dataset) => dataset.collect()),
    pathOf: (name: string) => join(fixture.backend.places.submitFolder, name),
    write: (name: string, content: string | Buffer) => {
      mkdirSync(dirname(fixture.pathOf(name)), { recursive: true });
      writeFileSync(fixture.pathOf(name), content);
    },
  };
  beforeEach(() => (fixture.backend = new LocalBackend()));
  afterEach(() => fixture.backend.remove());
  return fixture;
}
