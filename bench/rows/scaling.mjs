// What a grant costs with ten times the nodes, and with ten times the applications.
import { busyCluster, churnFor } from '../scheduler/busy-cluster.mjs';
import { describeRuns, inTurnsOnHeddle, rates } from '../scheduler/sides.mjs';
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
      const sizes = [small, large];
      const answers = await inTurnsOnHeddle(
        sizes.map((size) => busyCluster(scheduler, size, churnFor({ tiny, runs }))),
      );
      const [peer, heddle] = answers.map((answer, index) => {
        const samples = rates(answer).map((rate) => 1e6 / rate);
        const cost = formatSpread(summarise(samples));
        say(`${scheduler}, ${count(sizes[index])}: ${cost} µs a grant, ${describeRuns(answer)}`);
        return samples;
      });
      figures.push({
        name: `scaling/${scheduler}/${what}`,
        unit: 'µs a grant',
        peer,
        peerName: `Heddle, ${count(small)}`,
        heddle,
        atMost: 1.5,
      });
    }
  }
  return figures;
}
