export interface DiskThresholds {
  /** A disk with less is full. */
  readonly minFreeMb: number;
  /** A full disk is good again with this much. Default: twice `minFreeMb`. */
  readonly resumeFreeMb?: number | undefined;
  /** A disk that is fuller is full, however much is free. Default: no limit. */
  readonly maxUsedPercent?: number | undefined;
  /** Default: two points below `maxUsedPercent`. */
  readonly resumeUsedPercent?: number | undefined;
}

export interface HealthSettings extends DiskThresholds {
  /** Each is a program's path and its arguments. */
  readonly scripts: readonly (readonly string[])[];
  readonly scriptIntervalMs: number;
  readonly scriptTimeoutMs: number;
  /** 0 turns disk checks off. */
  readonly diskIntervalMs: number;
}

export const DEFAULT_HEALTH_SETTINGS: HealthSettings = {
  scripts: [],
  scriptIntervalMs: 60_000,
  scriptTimeoutMs: 120_000,
  diskIntervalMs: 10_000,
  minFreeMb: 256,
};
