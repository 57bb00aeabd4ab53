/** `dist/dataset-runner.js`: all that shares a heap with users' code. It loads no gRPC. */
import { parentPort } from 'node:worker_threads';
import { hostProgram } from './program';
import { hostTasks } from './task-host';

if (parentPort) hostTasks(parentPort);
else hostProgram();
