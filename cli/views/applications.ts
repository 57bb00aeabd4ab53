/** Applications as `apps` and `status` show them. The JSON fields are a promise, so each is named. */
import { formatExitStatus } from '../../lib/exit-status';
import { formatAcl } from '../../lib/protocol/acl';
import { type ApplicationReport, hasEnded } from '../../lib/protocol/applications';
import type { ContainerReport, Usage } from '../../lib/protocol/containers';
import { formatResource } from '../../lib/resources';
import { formatDuration, formatSize } from '../../lib/units';
import { printable } from '../output';
import { type Cell, formatColumns, formatTable } from '../table';
import { formatUsage, stateCell } from './states';

export interface ContainerListing {
  readonly containers: readonly ContainerReport[];
  readonly omitted: number;
}

export function applicationJson(report: ApplicationReport): object {
  return {
    id: report.id,
    name: report.name,
    user: report.user,
    queue: report.queue,
    state: report.state,
    finalStatus: report.finalStatus,
    diagnostics: report.diagnostics,
    kind: report.kind,
    applicationType: report.applicationType,
    tags: report.tags,
    priority: report.priority,
    label: report.label,
    progress: report.progress,
    used: report.used,
    submitTimeMs: report.submitTimeMs,
    finishTimeMs: report.finishTimeMs || null,
  };
}

function usageJson({ memoryMb, peakMemoryMb, cpuCores }: Usage): object {
  return { memoryMb, peakMemoryMb, cpuCores };
}

export function statusJson(report: ApplicationReport, listing: ContainerListing): object {
  return {
    ...applicationJson(report),
    acls: { view: report.acls.view ?? null, modify: report.acls.modify ?? null },
    attempts: report.attempts.map((attempt) => ({
      id: attempt.id,
      state: attempt.state,
      container: attempt.containerId || null,
      node: attempt.nodeId || null,
      exitStatus: attempt.exitStatus ?? null,
      diagnostics: attempt.diagnostics,
    })),
    containers: listing.containers.map((container) => ({
      id: container.id,
      node: container.nodeId,
      state: container.state,
      exitStatus: container.exitStatus ?? null,
      resource: container.resource,
      usage: container.usage ? usageJson(container.usage) : null,
      diagnostics: container.diagnostics,
    })),
    omittedContainers: listing.omitted,
  };
}

/** This machine's clock may be behind the cluster's. */
function between(fromMs: number, toMs: number): string {
  return formatDuration(Math.max(0, toMs - fromMs));
}

/** From submission to its end, or to now. */
export function elapsedOf(report: ApplicationReport, nowMs: number): string {
  return between(report.submitTimeMs, report.finishTimeMs || nowMs);
}

/** Of one that has ended, it shows only if it stopped part of the way. */
function progressOf(report: ApplicationReport): string {
  const isPartWay = hasEnded(report.state) && report.progress > 0 && report.progress < 1;
  const reports = (report.state === 'RUNNING' || isPartWay) && report.kind !== 'COMMAND';
  return reports ? `${Math.floor(report.progress * 100)}%` : '';
}

function resultOf(report: ApplicationReport): Cell {
  return hasEnded(report.state) ? stateCell(report.finalStatus) : '';
}

export function formatApplications(reports: readonly ApplicationReport[], nowMs: number): string {
  return formatTable(
    ['ID', 'USER', 'QUEUE', 'STATE', 'RESULT', 'PROGRESS', 'SUBMITTED', 'ELAPSED', 'NAME'],
    reports.map((report) => [
      report.id,
      report.user,
      report.queue,
      stateCell(report.state),
      resultOf(report),
      progressOf(report),
      `${between(report.submitTimeMs, nowMs)} ago`,
      elapsedOf(report, nowMs),
      report.name,
    ]),
  );
}

function formatFacts(report: ApplicationReport, nowMs: number): string {
  const facts: [string, Cell][] = [
    ['Application', report.id],
    ['Name', report.name],
    ['User', report.user],
    ['Queue', report.queue],
    ['Priority', String(report.priority)],
    ['Label', report.label],
    ['View ACL', report.acls.view ? formatAcl(report.acls.view) : ''],
    ['Modify ACL', report.acls.modify ? formatAcl(report.acls.modify) : ''],
    ['State', stateCell(report.state)],
    ['Result', resultOf(report)],
    ['Progress', progressOf(report)],
    ['Submitted', new Date(report.submitTimeMs).toISOString().replace(/\.\d+/, '')],
    ['Elapsed', elapsedOf(report, nowMs)],
    ['Granted', hasEnded(report.state) ? '' : formatResource(report.used)],
    ['Tracking URL', report.trackingUrl],
  ];
  return formatColumns(facts.filter(([, value]) => value !== ''));
}

export function formatStatus(
  report: ApplicationReport,
  { containers, omitted }: ContainerListing,
  nowMs: number,
): string {
  const attempts = report.attempts.map((attempt) => [
    attempt.id,
    stateCell(attempt.state),
    attempt.nodeId,
    formatExitStatus(attempt.exitStatus),
  ]);
  const rows = containers.map((container) => [
    container.id,
    stateCell(container.state),
    container.nodeId,
    formatResource(container.resource),
    container.usage && container.state !== 'COMPLETE' ? formatUsage(container.usage) : '',
    container.usage ? formatSize(container.usage.peakMemoryMb) : '',
    formatExitStatus(container.exitStatus),
    container.diagnostics,
  ]);
  return [
    formatFacts(report, nowMs),
    printable(report.diagnostics).trim(),
    formatTable(['ATTEMPT', 'STATE', 'NODE', 'EXIT'], attempts),
    formatTable(
      ['CONTAINER', 'STATE', 'NODE', 'SIZE', 'USING', 'PEAK', 'EXIT', 'DIAGNOSTICS'],
      rows,
    ),
    omitted > 0 ? `${omitted} older containers are no longer listed.` : '',
  ]
    .filter((section) => section !== '')
    .join('\n\n');
}
