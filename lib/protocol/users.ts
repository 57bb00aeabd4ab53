export interface User {
  readonly name: string;
  /** The first is the primary group. */
  readonly groups: readonly string[];
  readonly admin: boolean;
  /** The account that their containers run as, on nodes that run as root. Default: their name. */
  readonly unixUser?: string | undefined;
}
