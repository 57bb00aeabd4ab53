/**
 * gRPC's own wait for a server's first frame has no end, and its pings begin only after it. The
 * kernel accepts connections for a frozen daemon, so a stream to one would wait for ever.
 */
import * as grpc from '@grpc/grpc-js';
import { LIMITS } from '../limits';

export class PlaintextCredentials extends grpc.ChannelCredentials {
  constructor(private readonly greetingMs: number = LIMITS.clientHandshakeMs) {
    super();
  }

  _isSecure(): boolean {
    return false;
  }

  _equals(other: grpc.ChannelCredentials): boolean {
    return other === this;
  }

  _createSecureConnector(): grpc.experimental.SecureConnector {
    return {
      connect: (socket) => {
        const giveUpIfSilent = (): void => {
          if (socket.bytesRead === 0) socket.destroy();
        };
        // If it was this process that stood still, what has come meanwhile is read first.
        const timer = setTimeout(() => setImmediate(giveUpIfSilent), this.greetingMs).unref();
        socket.once('close', () => clearTimeout(timer));
        return Promise.resolve({ socket, secure: false });
      },
      waitForReady: () => Promise.resolve(),
      getCallCredentials: () => grpc.CallCredentials.createEmpty(),
      destroy: () => undefined,
    };
  }
}
