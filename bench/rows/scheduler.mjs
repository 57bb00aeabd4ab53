// Grants per second of the scheduler alone, beside YARN's at its best.
import { busyCluster, churnFor } from '../scheduler/busy-cluster.mjs';
import { describeRuns, onHeddle, onYarn, rates } from '../scheduler/sides.mjs';
import { formatSpread, summarise } from '../support/figures.mjs';

const CAPACITY = 'yarn.scheduler.capacity.';
const FAIR = 'yarn.scheduler.fair.';
const NO_LOCALITY_DELAY = {
  [`${CAPACITY}node-locality-delay`]: 0,
  [`${CAPACITY}rack-locality-additional-delay`]: 0,
};
const ASSIGN_MULTIPLE = { [`${FAIR}assignmultiple`]: true, [`${FAIR}dynamic.max.assign`]: false };
const YARN_SETTINGS = {
  capacity: {
    defaults: {},
    'multiple assignment': {
      ...NO_LOCALITY_DELAY,
      [`${CAPACITY}schedule-asynchronously.enable`]: false,
      [`${CAPACITY}per-node-heartbeat.maximum-offswitch-assignments`]: 100,
    },
    'asynchronous without pauses': {
      ...NO_LOCALITY_DELAY,
      [`${CAPACITY}schedule-asynchronously.scheduling-interval-ms`]: 0,
    },
  },
  fair: {
    defaults: {},
    'multiple assignment': ASSIGN_MULTIPLE,
    continuous: { ...ASSIGN_MULTIPLE, [`${FAIR}continuous-scheduling-enabled`]: true },
  },
};

export async function measure({ tiny, runs, say }) {
  const figures = [];
  for (const [scheduler, choices] of Object.entries(YARN_SETTINGS)) {
    const scenario = busyCluster(scheduler, tiny ? { nodes: 200 } : {}, churnFor({ tiny, runs }));
    const report = (name, answer) => {
      const samples = rates(answer);
      const summary = summarise(samples);
      say(`${scheduler}, ${name}: ${formatSpread(summary)} grants/s, ${describeRuns(answer)}`);
      return { name, samples, median: summary.median };
    };
    const heddle = report('Heddle', await onHeddle(scenario));
    const peers = [];
    for (const [name, settings] of tiny ? [] : Object.entries(choices))
      peers.push(report(`YARN, ${name}`, await onYarn(scenario, settings)));
    const [best] = peers.sort((a, b) => b.median - a.median);
    figures.push({
      name: `scheduler/${scheduler}`,
      unit: 'grants/s',
      heddle: heddle.samples,
      peer: best?.samples,
      peerName: best?.name,
      atLeast: 10,
    });
  }
  return figures;
}
