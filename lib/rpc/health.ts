/** The client of grpc.health.v1, whose two messages are too small to be worth loading a proto. */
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

/** Asks about the server as a whole. It throws if there is no answer. */
export async function isServing(address: string): Promise<boolean> {
  const connection = new Connection([address]);
  try {
    const health = connection.stub(HEALTH, () => '');
    return SERVING.equals(await health.check(new Uint8Array(), { timeoutMs: TIMEOUT_MS }));
  } finally {
    connection.close();
  }
}
