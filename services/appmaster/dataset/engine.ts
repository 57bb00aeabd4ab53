/** The engine as its hosts see it. */
export { planMemory } from './memory';
export * from './seam';
