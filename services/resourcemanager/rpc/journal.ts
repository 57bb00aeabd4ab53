import { JournalServiceDefinition } from '../../../lib/rpc/generated/heddle/v1/journal';
import { type Route, routes } from '../../../lib/rpc/service';
import type { Journals } from '../files/journals';
import type { CoreHost } from '../host';
import type { UploadQuota } from '../limits/upload-quota';

export function appendJournalRoutes(
  host: CoreHost,
  journals: Journals,
  quota: UploadQuota,
): Route[] {
  return routes(JournalServiceDefinition, ['amrm'], {
    async appendJournal({ offset, entries }, { identity }) {
      const checkWriter = (): string => host.run((core) => core.checkAttempt(identity.attemptId));
      const applicationId = checkWriter();
      quota.checkJournal(applicationId, offset);
      const nextOffset = await journals.append(applicationId, offset, entries, checkWriter);
      host.topics.ring(applicationId);
      return { nextOffset };
    },
  });
}

export function readJournalRoutes(
  host: CoreHost,
  journals: Journals,
  accepts: readonly ('user' | 'admin' | 'amrm')[],
): Route[] {
  return routes(JournalServiceDefinition, accepts, {
    async readJournal({ applicationId, offset, follow }, { identity, signal, send }) {
      let position = offset;
      for await (const _ of host.topics.follow(applicationId, signal)) {
        // In this order: once the application has ended, the end found next is final.
        const { ended } = host.run((core) => core.checkReader(identity, applicationId));
        const end = await journals.end(applicationId);
        for await (const batch of journals.read(applicationId, position, end)) await send(batch);
        position = end;
        if (ended || !follow) return;
      }
    },
  });
}
