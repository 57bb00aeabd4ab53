export interface User {
  readonly name: string;
  /** The first is the primary group. */
  readonly groups: readonly string[];
  readonly admin: boolean;
}
