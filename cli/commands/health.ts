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
      "Ask a daemon's gRPC health service, which needs no token. Status 0 means serving; a standby ResourceManager answers NOT_SERVING.",
    )
    .argument(
      '<address>',
      'any port of a ResourceManager or NodeManager',
      valueParser((text) => formatAddress(parseAddress(text))),
    )
    .option('--or-standby', 'exit with 0 for any answer, as a probe for liveness needs')
    .addHelpText('after', examples('heddle health 127.0.0.1:8032'))
    .action(async (address: string, flags: { orStandby?: true }) => {
      const { isServing } = await import('../../lib/rpc/health');
      const serving = await isServing(address);
      await print(serving ? 'SERVING' : 'NOT_SERVING');
      if (!serving && !flags.orStandby) process.exitCode = EXIT.failure;
    });
}
