import { rereadFiles } from './reread-files';

const earlier = { queues: 'old queues', hostLists: 'old hosts', acls: 'old ACLs' };
const logger = { error: jest.fn() };

function reread(load: () => Promise<string>) {
  const settings = { loadQueues: load, loadHostLists: load, loadAcls: load };
  return rereadFiles({ ...earlier, settings, logger } as never);
}

test('a new leader takes each file as it is now', async () => {
  const files = await reread(() => Promise.resolve('new'));
  expect(files).toEqual({ queues: 'new', hostLists: 'new', acls: 'new' });
});

test('it leads in spite of bad files, but never with earlier ACLs', async () => {
  const files = await reread(() => Promise.reject(new Error('line 3')));
  expect(files).toStrictEqual({ ...earlier, acls: undefined });
  expect(logger.error).toHaveBeenLastCalledWith(
    { cause: 'line 3' },
    expect.stringContaining('refresh-acls'),
  );
});
