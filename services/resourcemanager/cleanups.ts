export type Cleanups = (() => Promise<void> | void)[];

/** Runs them last first, each once. */
export async function cleanUp(cleanups: Cleanups): Promise<void> {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}
