/** The client of grpc.health.v1, whose two messages are too small to be worth loading a proto. */
import { hasReason } from '../errors';
import { ANYONE } from '../tls/handshake';
import { Connection } from './connection';
import { BYTES } from './definition';

const TIMEOUT_MS = 5000;
export const HEALTH_SERVICE = 'grpc.health.v1.Health';
/** HealthCheckResponse { status } */
export const SERVING = Buffer.from([0x08, 0x01]);
export const NOT_SERVING = Buffer.from([0x08, 0x02]);

const HEALTH = {
  fullName: HEALTH_SERVICE,
  methods: {
    check: {
      name: 'Check',
      requestType: BYTES,
      requestStream: false,
      responseType: BYTES,
      responseStream: false,
    },
  },
} as const;

async function ask(connection: Connection): Promise<boolean> {
  try {
    const health = connection.stub(HEALTH, () => '');
    return SERVING.equals(await health.check(new Uint8Array(), { timeoutMs: TIMEOUT_MS }));
  } finally {
    connection.close();
  }
}

/**
 * Asks about the server as a whole, with or without TLS. It throws if there is no answer. A probe
 * has no CA and sends no secret, so it takes any certificate.
 */
export async function isServing(address: string): Promise<boolean> {
  try {
    return await ask(new Connection([address]));
  } catch (error) {
    if (!hasReason(error, 'TLS_FAILED')) throw error;
    return ask(new Connection([address], ANYONE));
  }
}
