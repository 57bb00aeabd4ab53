/** What the bundle offers the commands in this folder. */
export { FAULTS, STATES } from './coverage';
export { shortenIds } from './describe';
export { runSeed } from './seed';
