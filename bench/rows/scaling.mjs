// What a grant costs with ten times the nodes, and with ten times the applications.
import { busyCluster, churnFor } from '../scheduler/busy-cluster.mjs';
import { describeRuns, onHeddle, rates } from '../scheduler/sides.mjs';
import { formatSpread, summarise } from '../support/figures.mjs';

export async function measure({ tiny, runs, say }) {
  const steps = tiny
    ? { nodes: [{ nodes: 100 }, { nodes: 200 }] }
    : {
        nodes: [{ nodes: 1000 }, { nodes: 10_000 }],
        applications: [{ applications: 1000 }, { applications: 10_000 }],
      };
  const figures = [];
  for (const scheduler of ['capacity', 'fair']) {
    for (const [what, [small, large]] of Object.entries(steps)) {
      const count = (size) => `${size[what].toLocaleString('en-US')} ${what}`;
      const costs = async (size) => {
        const answer = await onHeddle(busyCluster(scheduler, size, churnFor({ tiny, runs })));
        const samples = rates(answer).map((rate) => 1e6 / rate);
        const cost = formatSpread(summarise(samples));
        say(`${scheduler}, ${count(size)}: ${cost} µs a grant, ${describeRuns(answer)}`);
        return samples;
      };
      figures.push({
        name: `scaling/${scheduler}/${what}`,
        unit: 'µs a grant',
        peer: await costs(small),
        peerName: `Heddle, ${count(small)}`,
        heddle: await costs(large),
        atMost: 1.5,
      });
    }
  }
  return figures;
}
