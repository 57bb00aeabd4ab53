import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
export type InterruptSignal = (typeof SIGNALS)[number];

/** `npx` and `timeout` pass on a signal that the whole process group got, so one can come twice. */
const ECHO_MS = 250;
/** How long a reader that has stalled may hold up the end of an interrupted command. */
const LAST_OUTPUT_MS = 1000;

export function statusOfSignal(name: InterruptSignal | 'SIGPIPE'): number {
  return 128 + constants.signals[name];
}

/** Turns the first Ctrl-C, SIGTERM or hang-up into an event. A later Ctrl-C ends the process. */
export class Interruption {
  /** What came first, if anything has. */
  name: InterruptSignal | undefined;
  readonly happened: Promise<InterruptSignal>;
  private readonly controller = new AbortController();
  private firstAtMs = 0;

  constructor() {
    this.happened = new Promise((resolve) => {
      for (const name of SIGNALS) process.on(name, () => resolve(this.receive(name)));
    });
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  /** Call once only output is left to do: from here on, an interruption ends the process. */
  finish(): void {
    void this.happened.then((name) => {
      setTimeout(() => process.exit(process.exitCode ?? statusOfSignal(name)), LAST_OUTPUT_MS);
    });
  }

  private receive(name: InterruptSignal): InterruptSignal {
    if (this.name === undefined) {
      this.name = name;
      this.firstAtMs = performance.now();
      this.controller.abort();
    } else if (name !== 'SIGHUP' && performance.now() - this.firstAtMs > ECHO_MS) {
      process.exit(statusOfSignal(name));
    }
    return name;
  }
}
