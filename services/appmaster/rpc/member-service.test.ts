import { HeddleError } from '../../../lib/errors';
import { SILENT_LOGGER } from '../../../lib/logger';
import { RpcServer } from '../../../lib/rpc/server';
import { ExecutorTokens } from '../driver/executor-tokens';
import { joinGang, memberRoutes, reportKeptFiles } from './member-service';

test('a member whose calls to its driver are cut off makes them again', async () => {
  const server = await RpcServer.listen({ host: '127.0.0.1', port: 0 }, 'members', SILENT_LOGGER);
  const cutOff = new HeddleError('UNAVAILABLE', 'Cut off.');
  const admit = jest.fn().mockRejectedValueOnce(cutOff).mockResolvedValue(20_000);
  const keep = jest.fn().mockRejectedValueOnce(cutOff).mockResolvedValue(undefined);
  const tokens = new ExecutorTokens();
  server.serve(memberRoutes(admit, keep), tokens.authenticate);
  const pass = { driverAddress: `127.0.0.1:${server.port}`, executorToken: tokens.issue(1) };
  try {
    expect(await joinGang(pass, { freePort: 0, problem: '' })).toBe(20_000);
    await reportKeptFiles(pass, {});
    expect(keep).toHaveBeenCalledTimes(2);
  } finally {
    await server.close();
  }
});
