type Log = (fields: Readonly<Record<string, unknown>>, message: string) => void;

/** The part of pino that Heddle uses, so that cores and tests need not load it. */
export interface Logger {
  readonly debug: Log;
  readonly info: Log;
  readonly warn: Log;
  readonly error: Log;
}

const discard: Log = () => undefined;

export const SILENT_LOGGER: Logger = {
  debug: discard,
  info: discard,
  warn: discard,
  error: discard,
};
