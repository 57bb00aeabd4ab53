/** One line of the audit log. This is also its stored form. */
export interface AuditEntry {
  /** ISO 8601, in UTC. */
  readonly time: string;
  /** A user's name, a node's or an attempt's id, or '' if the token names nobody. */
  readonly user: string;
  /** The kind of token, or `none` if it was missing or not genuine. */
  readonly credential: string;
  /** The caller's `host:port`. */
  readonly peer: string;
  /** The name of the call, such as `ForceKillApplication`. */
  readonly operation: string;
  /** The application, container, user or node concerned. A call refused unread has none. */
  readonly target: string;
  /** `OK`, or the reason of the refusal. */
  readonly outcome: string;
  /** What was asked for, and why it was refused. */
  readonly detail: string;
  /** How many calls it stands for. Above 1 only for a flood of refusals. */
  readonly count: number;
}

/** A field that is left out admits everything. */
export interface AuditFilter {
  readonly user?: string | undefined;
  /** An application's id also finds its containers. */
  readonly target?: string | undefined;
  /** Any part of its name, in any case: `kill`. */
  readonly operation?: string | undefined;
  readonly refusedOnly?: boolean | undefined;
  readonly sinceMs?: number | undefined;
}
