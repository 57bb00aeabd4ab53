import { HeddleError } from '../../../lib/errors';
import { SILENT_LOGGER } from '../../../lib/logger';
import { NO_RESOURCE } from '../../../lib/resources';
import type { ContainerRecord } from '../core/container';
import { DEFAULT_LIMITS } from '../settings';
import { containerId } from '../testing/tokens';
import { NodeCgroup } from './cgroups/node-cgroup';
import { Enforcer } from './enforcer';
import type { NewWrapper } from './wrapper';

const record = { containerId: containerId(1), resource: NO_RESOURCE } as ContainerRecord;

afterEach(() => jest.restoreAllMocks());

describe('a cgroup that cannot be removed is logged, and does not hide', () => {
  async function open(add: () => Promise<void>) {
    const discard = () => Promise.reject(new Error('It is still in use'));
    const cgroup = { version: 2, limitsCpu: true, add, discard };
    jest.spyOn(NodeCgroup, 'make').mockResolvedValue(cgroup as unknown as NodeCgroup);
    const error = jest.fn();
    const limits = { ...DEFAULT_LIMITS, enforcement: 'auto' as const };
    return { error, enforcer: await Enforcer.open(limits, 1, { ...SILENT_LOGGER, error }) };
  }

  test('why the program could not be spawned', async () => {
    const { enforcer, error } = await open(() => Promise.resolve());
    const cause = new HeddleError('CANNOT_START', 'There is no such program.');
    await expect(enforcer.confine(record, Promise.reject(cause))).rejects.toBe(cause);
    expect(error).toHaveBeenCalledTimes(1);
  });

  test('why its limits could not be set', async () => {
    const { enforcer, error } = await open(() => Promise.reject(new Error('No room')));
    const wrapper = { detach: jest.fn() };
    const spawning = Promise.resolve(wrapper as unknown as NewWrapper);
    await expect(enforcer.confine(record, spawning)).rejects.toThrow(/in a cgroup: No room/);
    expect(wrapper.detach).toHaveBeenCalled();
    expect(error).toHaveBeenCalledTimes(1);
  });
});
