/**
 * Readers of the files that a YARN cluster already has. Each takes `{name, text}`, where the name is
 * the path and the text comes from `readTextFile(path, LARGEST_FILE_BYTES)`. Each fault is a
 * BAD_FILE, and each fault and warning starts with the file and line.
 */
export { readCapacityScheduler } from './capacity/reader';
export { readFairScheduler } from './fair/reader';
export { type HostList, type ListedHost, readHostList } from './host-list';
export { type HadoopFileKind, hadoopFileKind } from './kind';
export type { TranslatedQueues } from './queue-file';
export { readYarnSite, type SiteProperties, type YarnSite } from './site/reader';
export { readTopologyTable, type TopologyTable } from './topology';
export type { TextFile } from './warnings';
export { LARGEST_FILE_BYTES } from './xml/document';
