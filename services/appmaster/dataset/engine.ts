/** The engine as its hosts see it. */
export { runProgram } from './actions/run-program';
export { planMemory } from './memory';
export { mapStatusOf, payloadOf } from './plan/payloads';
export * from './seam';
export { TaskEngine } from './task/task-engine';
