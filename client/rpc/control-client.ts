/** A user's side of application_control.proto. */
import { status, type StatusObject } from '@grpc/grpc-js';
import { formatAddress } from '../../lib/address';
import { HeddleError } from '../../lib/errors';
import { type ApplicationReport, hasEnded } from '../../lib/protocol/applications';
import type { ScaleRequest, ScaleResult } from '../../lib/protocol/control';
import { Connection, isTransient } from '../../lib/rpc/connection';
import { retrying } from '../../lib/rpc/retry';
import { type CaSource, trusting } from '../../lib/tls/handshake';
import { masterRole } from '../../lib/tls/roles';
import { ApplicationControlServiceDefinition } from './services';

/** Enough for a master to start, or for the next attempt's to take over. */
const PATIENCE_MS = 15_000;
const CALL_TIMEOUT_MS = 10_000;

function notServed(id: string): HeddleError {
  return new HeddleError(
    'INVALID_REQUEST',
    `${id} cannot be scaled: its ApplicationMaster does not serve ApplicationControlService.`,
  );
}

/** Throws UNAVAILABLE for a master that is about to be there. */
function checkReachable(report: ApplicationReport): void {
  const { id, kind, state } = report;
  if (!report.mayModify) {
    throw new HeddleError(
      'ACCESS_DENIED',
      `${id} belongs to another user, who lets you view it but not change it.`,
    );
  }
  if (hasEnded(state)) {
    throw new HeddleError('INVALID_REQUEST', `${id} has ended, so there is nothing to scale.`);
  }
  if (kind === 'COMMAND') {
    throw new HeddleError('INVALID_REQUEST', `${id} is one command, which has no executors.`);
  }
  if (report.clientToAmToken !== '') {
    if (report.host === '' || report.rpcPort === 0) throw notServed(id);
    return;
  }
  if (state === 'ACCEPTED' && kind !== 'UNMANAGED' && !report.attempts.at(-1)?.containerId) {
    throw new HeddleError(
      'NOT_REGISTERED',
      `${id} is waiting to start, and can be scaled once it runs. \`heddle why ${id}\` says why it waits.`,
    );
  }
  throw new HeddleError(
    'UNAVAILABLE',
    `The ApplicationMaster of ${id} has not registered. Try again once it has.`,
  );
}

/** A master in another language refuses with a gRPC code alone, which looks like an outage. */
function explained(error: HeddleError, id: string): HeddleError {
  const { code, details = '' } = { ...(error.cause as Partial<StatusObject> | undefined) };
  const options = { cause: error };
  if (error.reason === 'TLS_FAILED') {
    const advice = `That is the ApplicationMaster of ${id}, which must serve the certificate that IssueMasterCertificate gives it.`;
    return new HeddleError(error.reason, `${error.message} ${advice}`, options);
  }
  if (code === status.UNIMPLEMENTED) return notServed(id);
  if (code === status.UNAUTHENTICATED) return new HeddleError('INVALID_TOKEN', details, options);
  if (code === status.PERMISSION_DENIED) return new HeddleError('ACCESS_DENIED', details, options);
  if (code === status.INVALID_ARGUMENT || code === status.FAILED_PRECONDITION) {
    return new HeddleError('INVALID_REQUEST', details, options);
  }
  if (code === status.UNKNOWN) {
    return new HeddleError('INTERNAL', `The ApplicationMaster failed: ${details}`, options);
  }
  if (code === undefined || !isTransient(error)) return error;
  const advice = `That is the ApplicationMaster of ${id}, which this machine must be able to reach.`;
  return new HeddleError(error.reason, `${error.message} ${advice}`, options);
}

/** Each try starts from a new report, since the attempt may have changed. */
export function scaleApplication(
  getReport: () => Promise<ApplicationReport>,
  ca: CaSource | undefined,
  request: ScaleRequest,
  signal: AbortSignal | undefined,
): Promise<ScaleResult> {
  const tryOnce = async (report: ApplicationReport): Promise<ScaleResult> => {
    checkReachable(report);
    const address = formatAddress({ host: report.host, port: report.rpcPort });
    const role = masterRole(report.attempts.at(-1)?.id ?? '');
    const connection = new Connection([address], trusting(ca, role));
    try {
      return await connection
        .stub(ApplicationControlServiceDefinition, () => report.clientToAmToken)
        .scaleApplication(request, { signal, timeoutMs: CALL_TIMEOUT_MS });
    } catch (error) {
      throw error instanceof HeddleError ? explained(error, report.id) : error;
    } finally {
      connection.close();
    }
  };
  // The first report is outside the loop, so that a cluster that is not there fails promptly.
  return getReport().then((first) => {
    const known = [first];
    const next = async (): Promise<ScaleResult> => tryOnce(known.pop() ?? (await getReport()));
    return retrying(next, { forMs: PATIENCE_MS, signal });
  });
}
