import { containerCa } from '../../lib/tls/ca-file';
import { ownApplicationId, schedulerAddresses } from '../discovery';
import type { OutageOptions } from '../options';
import { Link } from '../rpc/link';
import { FileStore } from './file-store';

/** An application's files, for a container that its master has given `AmRmClient.fileToken`. */
export class ContainerFiles extends FileStore {
  private constructor(private readonly ownLink: Link) {
    super(ownLink, ownApplicationId());
  }

  /** Finds the cluster through the container's environment. The first call makes the connection. */
  static connect(fileToken: string, options: OutageOptions = {}): ContainerFiles {
    return new ContainerFiles(
      new Link(schedulerAddresses(), containerCa(), fileToken, 'container', options),
    );
  }

  /** Fails the transfers in progress with CANCELLED. */
  close(): void {
    this.ownLink.close();
  }
}
