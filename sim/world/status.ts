/** How a call ends, in grpc-js's terms. */
import { Status as status } from '@grpc/grpc-js/build/src/constants';

export { status };

export class Metadata {
  private readonly values = new Map<string, string[]>();

  set(key: string, value: string): void {
    this.values.set(key, [value]);
  }

  get(key: string): string[] {
    return this.values.get(key) ?? [];
  }
}

export interface Status {
  readonly code: status;
  readonly details: string;
  readonly metadata: Metadata;
}

export function transportStatus(code: status, details: string): Status {
  return { code, details, metadata: new Metadata() };
}

export const OK = transportStatus(status.OK, '');
export const RESET = transportStatus(status.UNAVAILABLE, 'ECONNRESET');
