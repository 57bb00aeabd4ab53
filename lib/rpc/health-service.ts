/**
 * Serves grpc.health.v1 for the server as a whole, which is the service named "". The library for
 * this parses a proto at start-up, and keeps for ever each name that a stranger has watched.
 */
import * as grpc from '@grpc/grpc-js';
import { rawDefinition } from './definition';
import { HEALTH_SERVICE, NOT_SERVING, SERVING } from './health-protocol';

/** HealthCheckResponse { status: SERVICE_UNKNOWN } */
const SERVICE_UNKNOWN = Buffer.from([0x08, 0x03]);
/** HealthCheckRequest { service: "" }, as encoders that write out empty fields send it. */
const EMPTY_NAME = Buffer.from([0x0a, 0x00]);
/** HealthListResponse { statuses: { "": … } }, up to the two bytes of the status. */
const LIST_HEAD = Buffer.from([0x0a, 0x06, 0x0a, 0x00, 0x12, 0x02]);

type Unary = grpc.handleUnaryCall<Buffer, Buffer>;
type Watch = grpc.ServerWritableStream<Buffer, Buffer>;

function isForServer(request: Buffer): boolean {
  return request.length === 0 || request.equals(EMPTY_NAME);
}

/** Sets what health answers. A function is asked anew for each answer. */
export type HealthSwitch = (serving: boolean | (() => boolean)) => void;

/** The switch starts off. */
export function addHealth(server: grpc.Server): HealthSwitch {
  let isServing = (): boolean => false;
  const status = (): Buffer => (isServing() ? SERVING : NOT_SERVING);
  const watchers = new Set<Watch>();
  const check: Unary = ({ request }, reply) => {
    if (isForServer(request)) reply(null, status());
    else reply({ code: grpc.status.NOT_FOUND, details: 'Only the service "" has a status.' });
  };
  const list: Unary = (_call, reply) => reply(null, Buffer.concat([LIST_HEAD, status()]));
  const watch = (call: Watch): void => {
    const isKnown = isForServer(call.request);
    call.write(isKnown ? status() : SERVICE_UNKNOWN);
    if (!isKnown || call.cancelled) return;
    watchers.add(call);
    call.once('cancelled', () => watchers.delete(call));
  };
  const method = (name: string, responseStream = false): grpc.MethodDefinition<Buffer, Buffer> =>
    rawDefinition(`/${HEALTH_SERVICE}/${name}`, { requestStream: false, responseStream });
  server.addService(
    { check: method('Check'), list: method('List'), watch: method('Watch', true) },
    { check, list, watch },
  );
  return (serving) => {
    isServing = typeof serving === 'function' ? serving : () => serving;
    for (const call of watchers) call.write(status());
  };
}
