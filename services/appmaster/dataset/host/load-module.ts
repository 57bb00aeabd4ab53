import { pathToFileURL } from 'node:url';
import type { ProgramModule } from '../seam';
import { MODULE_FILE, workFile } from './plan';

/** Heddle's own frames use up some of them, and are not shown. */
const STACK_FRAMES = 30;

/** The exports of a CommonJS program arrive as the default export of its bundle. */
function exportsOf(namespace: ProgramModule): ProgramModule {
  const { default: only, ...named } = namespace;
  if (Object.keys(named).length > 0) return namespace;
  if (typeof only === 'function') return { default: only, ...(only as object) };
  return typeof only === 'object' && only !== null ? { ...only } : namespace;
}

export async function loadModule(): Promise<ProgramModule> {
  Error.stackTraceLimit = STACK_FRAMES;
  return exportsOf((await import(pathToFileURL(workFile(MODULE_FILE)).href)) as ProgramModule);
}
