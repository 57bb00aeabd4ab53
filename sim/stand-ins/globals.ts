/** The bundler puts these in place of the globals of the same names. */
import { type Event, here } from '../world/world';

class Timer {
  private readonly place = here();
  private event: Event | undefined;

  constructor(
    private readonly action: () => void,
    private readonly delayMs: number,
    private readonly repeats = false,
  ) {
    this.refresh();
  }

  refresh(): this {
    const { world, process } = this.place;
    this.clear();
    this.event = world.after(this.delayMs, process, () => {
      if (this.repeats) this.refresh();
      this.action();
    });
    return this;
  }

  clear(): void {
    this.place.world.cancel(this.event);
  }

  unref(): this {
    return this;
  }
}

/** As in Node, anything out of range means a millisecond. */
function wholeDelayMs(delayMs = 0): number {
  return delayMs >= 1 && delayMs < 2 ** 31 ? Math.ceil(delayMs) : 1;
}

export function setTimeout(action: () => void, delayMs?: number): Timer {
  return new Timer(action, wholeDelayMs(delayMs));
}

export function setInterval(action: () => void, delayMs?: number): Timer {
  return new Timer(action, wholeDelayMs(delayMs), true);
}

export function setImmediate(action: () => void): Timer {
  return new Timer(action, 0);
}

function clear(timer: Timer | undefined): void {
  timer?.clear();
}

function timeoutSignal(delayMs: number): AbortSignal {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), delayMs);
  return controller.signal;
}

function wallClockMs(): number {
  const { world, process } = here();
  return world.wallClockMs(process.machine);
}

function uptimeMs(): number {
  return here().world.nowMs;
}

function random(): number {
  return here().world.dice.fraction();
}

const environment = new Proxy<NodeJS.ProcessEnv>(
  {},
  { get: (_, name: string) => here().process.environment[name] },
);

const stderr = {
  write(line: string): void {
    const { world, process } = here();
    // Its first word is the real time.
    world.trace(process.name, () => line.slice(line.indexOf(' ') + 1).trim());
  },
};

function onSignal(signal: string, listener: () => void): void {
  if (signal !== 'SIGTERM') throw new Error(`The simulator does not send ${signal}.`);
  here().process.onSigterm = listener;
}

export {
  clear as clearTimeout,
  clear as clearInterval,
  clear as clearImmediate,
  timeoutSignal as 'AbortSignal.timeout',
  wallClockMs as 'Date.now',
  uptimeMs as 'performance.now',
  random as 'Math.random',
  environment as 'process.env',
  stderr as 'process.stderr',
  onSignal as 'process.on',
};
