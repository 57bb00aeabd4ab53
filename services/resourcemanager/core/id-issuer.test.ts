import { IdIssuer } from './id-issuer';
import { reasonOf } from './testing/test-rm';

test.each([
  [1000, true, 'APPLICATION_ID_EXPIRED'],
  [3000, true, 'UNAVAILABLE'],
  [3000, false, 'APPLICATION_ID_EXPIRED'],
])(
  'an RM of 2000 refuses an id of %d, with standbys: %s, as %s',
  (issuedAt, hasStandbys, reason) => {
    const id = new IdIssuer(issuedAt, hasStandbys).issue('ann');
    expect(reasonOf(() => new IdIssuer(2000, hasStandbys).use('ann', id))).toBe(reason);
  },
);
