/** grpc.health.v1, whose two messages are too small to be worth loading a proto. */
import { BYTES } from './definition';

export const HEALTH_SERVICE = 'grpc.health.v1.Health';
/** HealthCheckResponse { status } */
export const SERVING = Buffer.from([0x08, 0x01]);
export const NOT_SERVING = Buffer.from([0x08, 0x02]);

export const HEALTH = {
  fullName: HEALTH_SERVICE,
  methods: {
    check: {
      name: 'Check',
      requestType: BYTES,
      requestStream: false,
      responseType: BYTES,
      responseStream: false,
    },
    watch: {
      name: 'Watch',
      requestType: BYTES,
      requestStream: false,
      responseType: BYTES,
      responseStream: true,
    },
  },
} as const;
