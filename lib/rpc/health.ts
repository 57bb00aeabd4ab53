/** The client of grpc.health.v1, whose two messages are too small to be worth loading a proto. */
import { Connection } from './connection';
import type { MessageType } from './definition';

const TIMEOUT_MS = 5000;
/** HealthCheckResponse { status: SERVING } */
const SERVING = Buffer.from([0x08, 0x01]);

const BYTES: MessageType<Uint8Array> = {
  encode: (bytes) => ({ finish: () => bytes }),
  decode: (bytes) => bytes,
};

const HEALTH = {
  fullName: 'grpc.health.v1.Health',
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
