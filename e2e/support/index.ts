export {
  TestCluster,
  useCluster,
  idIn,
  sideBySide,
  type ClusterOptions,
  type Daemon,
} from './cluster';
export {
  AS_ITSELF,
  HEDDLE,
  heddle,
  RunningCommand,
  spawnHeddle,
  type CommandOptions,
  type CommandResult,
} from './command';
export { containerProcesses, workFolders, type ContainerProcess } from './leftovers';
export { scratchFolder, scratchFile } from './scratch';
export { waitFor } from './wait';
