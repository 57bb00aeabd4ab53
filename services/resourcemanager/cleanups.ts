export type Cleanups = (() => Promise<void> | void)[];

/** Runs them last first, each once. One that fails keeps none of the others from running. */
export async function cleanUp(cleanups: Cleanups): Promise<void> {
  const failures: unknown[] = [];
  for (const cleanup of cleanups.splice(0).reverse()) {
    try {
      await cleanup();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}
