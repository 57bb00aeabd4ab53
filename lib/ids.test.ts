import {
  applicationOfContainer,
  attemptOfContainer,
  formatApplicationId,
  formatAttemptId,
  formatContainerId,
  parseApplicationId,
  parseContainerId,
} from './ids';

const small = { clusterTimestamp: 10, application: 1, attempt: 1, epoch: 0, sequence: 1 };
const wide = {
  clusterTimestamp: 1_700_000_000_000,
  application: 36473,
  attempt: 4365472,
  epoch: 3,
  sequence: 999_799_999_997,
};

test("ids have YARN's padding, which is a minimum", () => {
  expect([formatApplicationId(small), formatAttemptId(small), formatContainerId(small)]).toEqual([
    'application_10_0001',
    'appattempt_10_0001_000001',
    'container_10_0001_01_000001',
  ]);
  expect(formatAttemptId({ ...small, application: 543627, attempt: 33492611 })).toBe(
    'appattempt_10_543627_33492611',
  );
  expect(formatContainerId(wide)).toBe('container_e03_1700000000000_36473_4365472_999799999997');
  expect(formatContainerId({ ...wide, epoch: 0, sequence: 25645811 })).toBe(
    'container_1700000000000_36473_4365472_25645811',
  );
});

test('a container id gives back its parts, its attempt and its application', () => {
  for (const parts of [small, wide])
    expect(parseContainerId(formatContainerId(parts))).toEqual(parts);
  expect(attemptOfContainer('container_e02_10_0001_03_000009')).toBe('appattempt_10_0001_000003');
  expect(applicationOfContainer('container_e02_10_0001_03_000009')).toBe('application_10_0001');
});

test.each([
  '',
  'application_10_1',
  'application_10_0001\n',
  'application_10_0001/..',
  'appattempt_10_0001_000001',
])('%j is no application id', (text) => {
  expect(() => parseApplicationId(text)).toThrow('is not an application id');
});
