/** What one state does with each event. An event in neither list is a bug there, and throws. */
export interface LifecycleRow<State extends string, Event extends string> {
  readonly on?: Readonly<Partial<Record<Event, State>>>;
  /** Late or repeated events that change nothing. */
  readonly ignore?: readonly Event[] | 'the rest';
}

export type LifecycleTable<State extends string, Event extends string> = Readonly<
  Record<State, LifecycleRow<State, Event>>
>;

/** A transition table. It only decides: the caller acts on the outcome. */
export class Lifecycle<State extends string, Event extends string> {
  constructor(
    readonly name: string,
    private readonly table: LifecycleTable<State, Event>,
  ) {}

  /** The state that follows, or undefined when the event is to be ignored. */
  next(state: State, event: Event): State | undefined {
    const { on, ignore } = this.table[state];
    const next = on?.[event];
    if (next !== undefined) return next;
    if (ignore === 'the rest' || ignore?.includes(event)) return undefined;
    throw new Error(`Broken invariant: ${this.name} in ${state} cannot take ${event}`);
  }

  /** Moves `subject` on, and says whether the event took effect. */
  apply(subject: { state: State }, event: Event): boolean {
    const next = this.next(subject.state, event);
    if (next !== undefined) subject.state = next;
    return next !== undefined;
  }

  /** The table as a Mermaid state diagram. */
  diagram(): string {
    const lines = ['stateDiagram-v2'];
    for (const [from, row] of Object.entries<LifecycleRow<State, Event>>(this.table)) {
      const eventsByTarget = new Map<unknown, string[]>();
      for (const [event, to] of Object.entries(row.on ?? {})) {
        eventsByTarget.set(to, [...(eventsByTarget.get(to) ?? []), event]);
      }
      for (const [to, events] of eventsByTarget) {
        lines.push(`  ${from} --> ${String(to)}: ${events.join(', ')}`);
      }
    }
    return lines.join('\n');
  }
}
