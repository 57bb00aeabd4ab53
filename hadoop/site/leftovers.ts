/** Names every key of yarn-site.xml that nothing read, in one warning for each topic. */
import { meantBy, MOST_EXPLAINED, warnMisspelt } from '../slips';
import type { Warnings } from '../warnings';
import type { Value } from '../xml/values';
import { isSiteKey, SITE_KEYS } from './keys';

/** The first that matches is a key's topic. */
const TOPICS: readonly (readonly [RegExp, string])[] = [
  [/timeline|metrics-?publisher|^yarn\.log\.server\./, 'the timeline and history servers'],
  [/\.ha\.|\bzk\b|failover|cluster-id|\.rm\d+$/, 'failover and ZooKeeper'],
  [/recovery|store/, 'recovery (its state is always in its own folder)'],
  [/log-aggregation|remote-app-log/, 'log aggregation (Heddle always gathers logs)'],
  [/webapp|web-proxy|\.http\./, 'the web servers'],
  [/keytab|principal|kerberos|token/, 'Kerberos and tokens (it has its own credentials)'],
  [/aux-?services/, 'auxiliary services (its own are JavaScript modules)'],
  [/container-executor|\.runtime\.|resource-plugins/, 'executors, runtimes and plug-ins'],
  [/health-checker/, 'finer points of health checks'],
  [/[vp]mem-/, 'memory checks'],
  [/-dirs$/, 'folders (a daemon keeps everything under its dir)'],
  [/increment-allocation/, 'increments (sizes round up to a multiple of the minimum)'],
  [/^yarn\.(scheduler|resourcemanager\.(monitor|scheduler))\./, 'finer points of scheduling'],
  [/^yarn\.resourcemanager\./, 'the ResourceManager'],
  [/^yarn\.nodemanager\./, 'the NodeManager'],
];

export function nameLeftovers(leftovers: readonly Value[], warnings: Warnings): void {
  leftovers.forEach(({ name, where }, index) => {
    // A key with a ResourceManager's id after it is real, and close to the key without one.
    const isReal = isSiteKey(name) || isSiteKey(name.replace(/\.[^.]+$/, ''));
    const meant = isReal || index >= MOST_EXPLAINED ? undefined : meantBy(name, SITE_KEYS);
    if (meant === undefined) {
      const topic = TOPICS.find(([pattern]) => pattern.test(name))?.[1] ?? 'other matters';
      warnings.group(where, `Heddle does not honour these settings for ${topic}`, name);
    } else warnMisspelt({ name, where }, meant, warnings);
  });
}
