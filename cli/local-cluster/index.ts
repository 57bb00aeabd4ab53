export { type LocalCluster, type LocalClusterOptions, startLocalCluster } from './cluster';
export { startThrowawayCluster, type ThrowawayCluster, type ThrowawayOptions } from './throwaway';
