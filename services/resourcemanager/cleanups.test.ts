import { cleanUp } from './cleanups';

test('cleanups run last first, also after one has failed, which is then reported', async () => {
  const ran: string[] = [];
  const cleanups = [
    () => void ran.push('lock'),
    () => Promise.reject(new Error('audit')),
    () => void ran.push('routes'),
  ];
  await expect(cleanUp(cleanups)).rejects.toThrow('audit');
  await cleanUp(cleanups);
  expect(ran).toEqual(['routes', 'lock']);
});
