/** Bounds what one user, or one application, keeps in the file store. */
import { HeddleError } from '../../../lib/errors';
import { formatSize } from '../../../lib/units';
import type { FileStore, Owner } from '../files/file-store';

/** What even an empty file takes of a disk. */
const SMALLEST_FILE_BYTES = 4096;
const ACCOUNTS_KEPT = 10_000;

interface Account {
  /** Never too low. Removals and repeated uploads are noticed by counting again. */
  storedBytes: number | undefined;
  arrivingBytes: number;
  /** Of every upload that has ended. A count may miss those that end while it runs. */
  arrivedBytes: number;
  uploads: number;
  count: Promise<void> | undefined;
}

export class UploadQuota {
  private readonly accounts = new Map<string, Account>();

  constructor(
    private readonly files: FileStore,
    private readonly quotaMb: number,
  ) {}

  /** `FileStore.write`, refused as soon as the owner's files would pass the quota. */
  async write(owner: Owner, url: string, chunks: AsyncIterable<Uint8Array>): Promise<number> {
    const account = this.accountOf(owner);
    let takenBytes = 0;
    const take = async (totalBytes: number): Promise<void> => {
      const moreBytes = Math.max(totalBytes, SMALLEST_FILE_BYTES) - takenBytes;
      takenBytes += moreBytes;
      account.arrivingBytes += moreBytes;
      if (!this.fits(account)) await this.recount(owner, account);
      if (!this.fits(account)) throw this.refusal(owner);
    };
    async function* counted(): AsyncGenerator<Uint8Array> {
      let bytes = 0;
      for await (const chunk of chunks) {
        await take((bytes += chunk.length));
        yield chunk;
      }
    }
    account.uploads++;
    try {
      const size = await this.files.write(owner, url, counted());
      account.storedBytes = (account.storedBytes ?? 0) + takenBytes;
      account.arrivedBytes += takenBytes;
      return size;
    } finally {
      account.uploads--;
      account.arrivingBytes -= takenBytes;
    }
  }

  /** A journal has a quota of its own, of the same size. The last append may pass it. */
  checkJournal(applicationId: string, offset: number): void {
    if (offset <= this.quotaMb * 1024 ** 2) return;
    throw new HeddleError(
      'LIMIT_REACHED',
      `The journal of ${applicationId} has passed its quota of ${formatSize(this.quotaMb)}. Print less, or ask your admin to raise upload-quota.`,
    );
  }

  private fits({ storedBytes = Infinity, arrivingBytes }: Account): boolean {
    return storedBytes + arrivingBytes <= this.quotaMb * 1024 ** 2;
  }

  private recount(owner: Owner, account: Account): Promise<void> {
    const count = async (): Promise<void> => {
      const arrivedBefore = account.arrivedBytes;
      let bytes = 0;
      for await (const size of this.files.sizesOf(owner))
        bytes += Math.max(size, SMALLEST_FILE_BYTES);
      account.storedBytes = bytes + account.arrivedBytes - arrivedBefore;
    };
    return (account.count ??= count().finally(() => (account.count = undefined)));
  }

  private accountOf(owner: Owner): Account {
    const key = 'user' in owner ? `user ${owner.user}` : owner.applicationId;
    const account = this.accounts.get(key) ?? {
      storedBytes: undefined,
      arrivingBytes: 0,
      arrivedBytes: 0,
      uploads: 0,
      count: undefined,
    };
    this.accounts.delete(key);
    for (const [oldest, { uploads }] of this.accounts) {
      if (this.accounts.size < ACCOUNTS_KEPT) break;
      if (uploads === 0) this.accounts.delete(oldest);
    }
    this.accounts.set(key, account);
    return account;
  }

  private refusal(owner: Owner): HeddleError {
    const quota = formatSize(this.quotaMb);
    return new HeddleError(
      'LIMIT_REACHED',
      'user' in owner
        ? `The uploads of ${owner.user} would pass their quota of ${quota}. Unused ones are removed after upload-retention. Until then, give large files by URL or on shared storage, or ask your admin to raise upload-quota.`
        : `The files that ${owner.applicationId} keeps would pass its quota of ${quota}. Write large results to shared storage, or ask your admin to raise upload-quota.`,
    );
  }
}
