/** Which calls the audit log takes, and what it says of them. */
import { HeddleError, type Reason } from '../../../lib/errors';
import { abridge } from '../../../lib/limits';
import { type ApplicationAcls, formatAcl } from '../../../lib/protocol/acl';
import type { AuditEntry } from '../../../lib/protocol/audit';
import { textOf } from '../../../lib/protocol/exec';
import type { User } from '../../../lib/protocol/users';
import type { GuardedCall } from '../../../lib/rpc/guard';
import { TooManyCalls } from '../../../lib/rpc/hang-ups';
import { withoutSecrets } from '../../../lib/secrets';
import type { Identity } from '../../../lib/tokens';
import { GenuineTokenError } from '../core/credentials';

const LONGEST_FIELD = 300;
const LONGEST_DETAIL = 1000;
const LONGEST_COMMAND = 2000;

/** Reads, and the daily traffic of work. Every other call is logged, and so is a new one. */
const ROUTINE: ReadonlySet<string> = new Set([
  ...['GetNewApplication', 'GetApplicationReport', 'WatchApplication', 'GetApplications'],
  ...['GetContainers', 'GetClusterNodes', 'GetQueueInfo', 'ExplainApplication', 'ListUsers'],
  ...['GetClusterMetrics', 'CountApplications'],
  ...['StatFile', 'UploadFile', 'DownloadFile', 'AppendJournal', 'ReadJournal'],
  ...['ListLogs', 'ReadLog', 'ListLoggedContainers', 'OfferLogs', 'StoreLogs'],
  ...['GetAuthorities', 'IssueMasterCertificate', 'GetSession'],
  ...['GetMetrics', 'GetMetricsTargets'],
  // Its handler logs it as it begins, since it may last for days.
  'Exec',
  ...['RegisterApplicationMaster', 'Allocate', 'Watch', 'AllocateStream'],
  ...['NodeHeartbeat', 'ServerReflectionInfo'],
]);

/** These are logged for routine calls too. */
const DENIALS: ReadonlySet<string> = new Set<Reason>([
  'MISSING_TOKEN',
  'INVALID_TOKEN',
  'TOKEN_EXPIRED',
  'WRONG_TOKEN_KIND',
  'ACCESS_DENIED',
  'WRONG_NODE',
  'WRONG_APPLICATION',
  'LIMIT_REACHED',
]);

/** Only the fields of a request that are named here reach the log, so a new secret cannot. */
const PLAIN_FIELDS = [
  ...['targetQueue', 'priority', 'diagnostics', 'graceful', 'timeoutMs', 'killApplications'],
  ...['admin', 'unixUser', 'clientUser', 'action', 'lifetimeMs'],
];

interface Request {
  readonly applicationId?: string;
  readonly containerId?: string;
  readonly applicationSubmissionContext?: {
    readonly applicationId: string;
    readonly applicationName: string;
    readonly queue: string;
    readonly acls?: ApplicationAcls;
  };
  /** A name, where it is a filter. */
  readonly user?: User | string;
  readonly command?: readonly Uint8Array[];
  readonly name?: string;
  readonly node?: string;
  readonly nodeId?: string;
  readonly groups?: { readonly names: readonly string[] };
  readonly [field: string]: unknown;
}

export function isRoutine(operation: string): boolean {
  return ROUTINE.has(operation);
}

function nameOf(holder: Identity | undefined): string {
  if (!holder) return '';
  if ('attemptId' in holder) return holder.attemptId;
  return 'user' in holder ? holder.user : 'nodeId' in holder ? holder.nodeId : '';
}

function userIn({ user }: Request): User | undefined {
  return typeof user === 'string' ? undefined : user;
}

function targetOf(request: Request): string {
  const { applicationId, containerId, applicationSubmissionContext: submission } = request;
  const other = userIn(request)?.name ?? request.name ?? request.node ?? request.nodeId;
  return submission?.applicationId ?? applicationId ?? containerId ?? other ?? '';
}

function wishesOf(request: Request): string[] {
  const submission = request.applicationSubmissionContext;
  const user = userIn(request);
  const fields: Record<string, unknown> = {
    ...Object.fromEntries(PLAIN_FIELDS.map((field) => [field, request[field]])),
    groups: request.groups && (request.groups.names.join() || '(none)'),
    ...(user && { groups: user.groups.join(), admin: user.admin, unixUser: user.unixUser }),
    command: request.command && wordsOf(request.command),
    name: submission?.applicationName,
    queue: submission?.queue,
    viewAcl: submission?.acls?.view && formatAcl(submission.acls.view),
    modifyAcl: submission?.acls?.modify && formatAcl(submission.acls.modify),
  };
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined && value !== '')
    .map(
      ([field, value]) =>
        `${field}=${JSON.stringify(typeof value === 'string' ? clean(value) : value)}`,
    );
}

/** Each word is cleaned by itself, so that the line shows where one ends and the next begins. */
function wordsOf(command: readonly Uint8Array[]): string[] {
  const words: string[] = [];
  let room = LONGEST_COMMAND;
  for (const word of command) {
    if (room <= 0) return [...words, `… and ${command.length - words.length} more`];
    words.push(clean(textOf(word), LONGEST_DETAIL));
    room -= Math.min(word.length, LONGEST_DETAIL) + 3;
  }
  return words;
}

/** Cut before secrets are sought only where it is huge: a cut could hide a secret's shape. */
function clean(text: string, length = LONGEST_FIELD): string {
  return abridge(withoutSecrets(text.slice(0, 16 * length)), length).toWellFormed();
}

/** Nothing for a call that the log does not take. */
export function outcomeOf({ operation }: GuardedCall, failure: unknown): string | undefined {
  if (failure === undefined) return ROUTINE.has(operation) ? undefined : 'OK';
  const reason = failure instanceof HeddleError ? failure.reason : 'INTERNAL';
  const isDenial = DENIALS.has(reason) || failure instanceof TooManyCalls;
  return ROUTINE.has(operation) && !isDenial ? undefined : reason;
}

export function holderOf(call: GuardedCall, failure: unknown): Identity | undefined {
  return call.identity ?? (failure instanceof GenuineTokenError ? failure.holder : undefined);
}

/** Who called, which is all that a flood needs to be counted. */
export function callerOf(
  call: Pick<GuardedCall, 'operation'>,
  holder: Identity | undefined,
): Pick<AuditEntry, 'user' | 'credential' | 'operation'> {
  const shown = (holder && 'delegation' in holder ? holder.delegation : undefined) ?? holder;
  return { user: nameOf(holder), credential: shown?.kind ?? 'none', operation: call.operation };
}

export function particularsOf(
  call: Pick<GuardedCall, 'request'>,
  failure: unknown,
): Pick<AuditEntry, 'target' | 'detail'> {
  const request = (call.request ?? {}) as Request;
  const why = failure instanceof HeddleError ? [clean(failure.message, LONGEST_DETAIL)] : [];
  return {
    target: clean(targetOf(request)),
    detail: [...wishesOf(request), ...why].join(' '),
  };
}
