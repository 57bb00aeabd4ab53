import { StoredFormat } from '../../../lib/stored-format';

/**
 * The format of the RM's records. A migration gets `{ value }` and the record's key, and returns
 * `{ value }` in the next format. It runs whenever an older record is read, from a store or from a
 * backup, so none may ever be removed. A new field that is optional needs none.
 */
export const RECORD_FORMAT = new StoredFormat([]);
