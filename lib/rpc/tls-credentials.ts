/**
 * Has gRPC dial through Heddle's own handshake. Its stock credentials have no deadline, turn each
 * refusal into text that looks like an outage, and warn on stderr when the host is an IP address.
 */
import * as grpc from '@grpc/grpc-js';
import type { Socket } from 'node:net';
import { HeddleError } from '../errors';
import { type ANYONE, handshake, type Trust } from '../tls/handshake';

export class TlsCredentials extends grpc.ChannelCredentials {
  /** Why the latest handshake failed, if it did. */
  failure: HeddleError | undefined;

  constructor(
    private readonly address: string,
    private readonly trust: Trust | typeof ANYONE,
    private readonly onVerified: () => void,
  ) {
    super();
  }

  _isSecure(): boolean {
    return true;
  }

  _equals(other: grpc.ChannelCredentials): boolean {
    return other === this;
  }

  _createSecureConnector(): grpc.experimental.SecureConnector {
    const pending = new Set<Socket>();
    let isDestroyed = false;
    return {
      connect: async (socket) => {
        if (isDestroyed) throw new Error('The channel is closed.');
        pending.add(socket);
        try {
          const secured = await handshake(socket, this.address, this.trust);
          this.failure = undefined;
          this.onVerified();
          return { socket: secured, secure: true };
        } catch (error) {
          if (error instanceof HeddleError && pending.has(socket)) this.failure = error;
          throw error;
        } finally {
          pending.delete(socket);
        }
      },
      waitForReady: () => Promise.resolve(),
      getCallCredentials: () => grpc.CallCredentials.createEmpty(),
      // A handshake that nobody waits for would keep the process alive until its deadline.
      destroy: () => {
        isDestroyed = true;
        for (const socket of pending) socket.destroy();
        pending.clear();
      },
    };
  }
}
