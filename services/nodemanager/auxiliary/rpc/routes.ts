/** Serves auxiliary services' methods to those who hold an application's payload. */
import { type AuxiliaryMethod, keyOfPayload } from '../../../../lib/auxiliary-service';
import { HeddleError, messageOf, quote } from '../../../../lib/errors';
import { BYTES } from '../../../../lib/rpc/definition';
import { type Authenticate, type Route, routes } from '../../../../lib/rpc/service';
import { reasonFromWire } from '../../../../lib/rpc/status';
import { verifyToken } from '../../../../lib/tokens';
import type { AuxiliaryServices } from '../auxiliary-services';

/** A unary method and one that streams a single response are the same on the wire. */
const SHAPE = {
  requestType: BYTES,
  requestStream: false,
  responseType: BYTES,
  responseStream: true,
} as const;

function unknownApplication(name: string, applicationId: string): HeddleError {
  return new HeddleError(
    'APPLICATION_NOT_FOUND',
    `This node has no payload for ${name} from ${quote(applicationId)}: the application has ended, or no launch context of its containers here had one.`,
  );
}

function authenticator(host: AuxiliaryServices, name: string): Authenticate {
  return (token) => {
    const identity = verifyToken(token, ({ kind, applicationId = '' }) => {
      if (kind !== 'service') {
        const message = `A token of kind service is needed here, not ${kind}.`;
        throw new HeddleError('WRONG_TOKEN_KIND', message);
      }
      const found = host.find(name, applicationId);
      if (!found) throw unknownApplication(name, applicationId);
      return [keyOfPayload(found.application.payload)];
    });
    if (identity.kind === 'service' && identity.service === name) return identity;
    throw new HeddleError('INVALID_TOKEN', `The token is for another service than ${name}.`);
  };
}

/** A module has the SDK's copy of the class, which `instanceof` does not know. */
function asOwnError(error: unknown): unknown {
  const { name, reason } = (error ?? {}) as { name?: unknown; reason?: unknown };
  if (name !== 'HeddleError' || typeof reason !== 'string') return error;
  return new HeddleError(reasonFromWire(reason), messageOf(error));
}

function routeOf(
  host: AuxiliaryServices,
  name: string,
  path: string,
  method: AuxiliaryMethod,
): Route[] {
  const [, fullName = '', methodName = ''] = path.split('/');
  const definition = { fullName, methods: { call: { ...SHAPE, name: methodName } } };
  return routes(definition, ['service'], {
    async call(request, { identity, signal: callerGone, send }) {
      const found = host.find(name, identity.applicationId);
      if (!found) throw unknownApplication(name, identity.applicationId);
      const { application, ended } = found;
      const call = new AbortController();
      let wake = (): void => undefined;
      const abort = (): void => {
        call.abort();
        wake();
      };
      for (const signal of [callerGone, ended]) signal.addEventListener('abort', abort);
      try {
        for await (const response of method(request, { application, signal: call.signal })) {
          if (ended.aborted) break;
          // A caller that has stopped reading must not keep an ended application's file open.
          await new Promise<void>((resolve, reject) => {
            wake = resolve;
            send(response).then(resolve, reject);
          });
        }
      } catch (error) {
        if (!ended.aborted) throw asOwnError(error);
      } finally {
        for (const signal of [callerGone, ended]) signal.removeEventListener('abort', abort);
      }
      if (ended.aborted) throw unknownApplication(name, identity.applicationId);
    },
  }).map((route) => ({ ...route, authenticate: authenticator(host, name) }));
}

export function auxiliaryRoutes(host: AuxiliaryServices): Route[] {
  return [...host.services].flatMap(([name, { methods = {} }]) =>
    Object.entries(methods).flatMap(([path, method]) => routeOf(host, name, path, method)),
  );
}
