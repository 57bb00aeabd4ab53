/** Lays the command line over a group, and the group over the file's defaults. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import type { Resource } from '../../lib/resources';
import { checkPresent, type FileToSend, fileToSend } from '../jobs/files';
import { DEFAULT_TASK_SIZE, type JobFlags } from '../jobs/flags';
import type { StatedSettings } from './keys';
import type { Problems } from './problems';
import type { Placed } from './values';

/** Only those that were typed. */
export type Overrides = Partial<JobFlags>;

export interface Surroundings {
  /** The job file's. */
  readonly folder: string;
  readonly flags: Overrides;
  /** Those of `--file` and `--archive`. */
  readonly flagFiles: readonly FileToSend[];
  readonly problems: Problems;
}

/** What a group and a master have in common. */
export interface ContainerSettings {
  readonly resource: Resource;
  readonly environment: Readonly<Record<string, string>>;
  readonly workingDirectory: string | undefined;
  readonly killGraceMs: number | undefined;
  readonly files: readonly FileToSend[];
}

/** No shell has read the file, so `~` is still there. */
export function withHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir);
}

export function locate(folder: string, written: string): string {
  const path = withHome(written);
  return isAbsolute(path) ? path : join(folder, path);
}

export function overDefaults(defaults: StatedSettings, own: StatedSettings): StatedSettings {
  const both = (key: 'files' | 'archives' | 'outputs'): Placed[] => [
    ...(defaults[key] ?? []),
    ...(own[key] ?? []),
  ];
  return {
    ...defaults,
    ...own,
    env: { ...defaults.env, ...own.env },
    resources: { ...defaults.resources, ...own.resources },
    files: both('files'),
    archives: both('archives'),
    outputs: both('outputs'),
  };
}

async function filesOf(stated: StatedSettings, around: Surroundings): Promise<FileToSend[]> {
  const { folder, flagFiles, problems } = around;
  const here = (path: string): string => locate(folder, path);
  const files = new Map<string, FileToSend>();
  for (const [type, written] of [
    ['FILE', stated.files],
    ['ARCHIVE', stated.archives],
  ] as const) {
    for (const { value, where } of written ?? []) {
      await problems.attemptLater(where, async () => {
        const file = fileToSend(value, type, (path) => existsSync(here(path)), here);
        if (flagFiles.some(({ name }) => name === file.name)) return;
        await checkPresent(file);
        // The same file in the defaults and in a group is no clash of names.
        files.set(JSON.stringify(file), file);
      });
    }
  }
  return [...files.values(), ...flagFiles];
}

export async function containerSettings(
  stated: StatedSettings,
  around: Surroundings,
): Promise<ContainerSettings> {
  const { flags, folder } = around;
  return {
    resource: {
      memoryMb: flags.memory ?? stated.memory ?? DEFAULT_TASK_SIZE.memoryMb,
      vcores: flags.vcores ?? stated.vcores ?? DEFAULT_TASK_SIZE.vcores,
      ...stated.resources,
      ...flags.resource,
    },
    environment: { ...stated.env, ...Object.fromEntries(flags.env ?? []) },
    workingDirectory: flags.cwd ?? (stated.cwd && resolve(locate(folder, stated.cwd))),
    killGraceMs: flags.grace ?? stated.grace,
    files: await filesOf(stated, around),
  };
}
