/** The engine as its hosts see it. */
export { runProgram } from './actions/run-program';
export { mapStatusOf } from './actions/stages';
export { planMemory } from './memory';
export * from './seam';
export { TaskEngine } from './task/task-engine';
