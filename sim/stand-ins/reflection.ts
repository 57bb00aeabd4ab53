/** `lib/rpc/reflection.ts`, which nobody calls here and which reads a built file. */
import type { Route } from '../../lib/rpc/service';

export function reflectionRoutes(): Route[] {
  return [];
}
