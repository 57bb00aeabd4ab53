import { hasReason } from '../errors';
import { ANYONE } from '../tls/handshake';
import { Connection } from './connection';
import { HEALTH, SERVING } from './health-protocol';

const TIMEOUT_MS = 5000;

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
