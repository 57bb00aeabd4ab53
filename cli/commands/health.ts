import type { Command } from 'commander';
import { formatAddress, parseAddress } from '../../lib/address';
import { EXIT } from '../failure';
import { examples, valueParser } from '../options';
import { print } from '../output';

export function addHealthCommand(program: Command): void {
  program
    .command('health')
    .summary('ask a daemon whether it is serving')
    .description(
      "Ask a daemon's gRPC health service, which needs no token. Status 0 means serving.",
    )
    .argument(
      '<address>',
      'any port of a ResourceManager or NodeManager',
      valueParser((text) => formatAddress(parseAddress(text))),
    )
    .addHelpText('after', examples('heddle health 127.0.0.1:8032'))
    .action(async (address: string) => {
      const { isServing } = await import('../../lib/rpc/health');
      const serving = await isServing(address);
      await print(serving ? 'SERVING' : 'NOT_SERVING');
      if (!serving) process.exitCode = EXIT.failure;
    });
}
