// Whether Heddle and YARN share a full cluster alike, given the same queue file and demand.
import { SET_UPS } from '../scheduler/set-ups.mjs';
import { onHeddle, onYarn } from '../scheduler/sides.mjs';

/** With its own threads making the grants, YARN's answer varies from run to run. */
const YARN_SETTINGS = { 'yarn.scheduler.capacity.schedule-asynchronously.enable': false };

/** Each queue at every level, and each user in each leaf, with their applications' indexes. */
function holdersIn({ applications }) {
  const holders = new Map();
  applications.forEach(({ queue, user }, index) => {
    const parts = queue.split('.');
    const queues = parts.slice(1).map((_, depth) => parts.slice(0, depth + 2).join('.'));
    for (const name of [...queues, `${user} in ${queue}`])
      holders.set(name, [...(holders.get(name) ?? []), index]);
  });
  return holders;
}

/** A holder's difference is measured in the largest container that it asks for. */
function differences(scenario, ours, theirs) {
  const sizeOf = (index) => scenario.applications[index].memoryMb;
  return [...holdersIn(scenario)].map(([holder, indexes]) => {
    const [heddleMb, yarnMb] = [ours, theirs].map(({ settled }) =>
      indexes.reduce((sum, index) => sum + settled[index] * sizeOf(index), 0),
    );
    const containers = Math.abs(heddleMb - yarnMb) / Math.max(...indexes.map(sizeOf));
    return { containers, text: `${holder}: ${heddleMb} MB on Heddle, ${yarnMb} MB on YARN` };
  });
}

export async function measure({ tiny, say }) {
  let widest = 0;
  for (const { name, scenario, deliberate } of SET_UPS) {
    const ours = await onHeddle(scenario);
    if (ours.settled.every((count) => count === 0))
      throw new Error(`${name}: nothing was granted.`);
    if (tiny) continue;
    const theirs = await onYarn(scenario, YARN_SETTINGS);
    say(`${name}: Heddle ${ours.settled.join(' ')}; YARN ${theirs.settled.join(' ')}`);
    if (deliberate) say(`  not judged: ${deliberate}`);
    for (const { containers, text } of deliberate ? [] : differences(scenario, ours, theirs)) {
      widest = Math.max(widest, containers);
      if (containers > 1) say(`  DIFFERENT: ${text}`);
    }
  }
  if (tiny) return [];
  return [
    {
      name: 'same-answers',
      unit: 'containers apart',
      heddle: [widest],
      peer: [1],
      peerName: `the most allowed, in ${SET_UPS.filter(({ deliberate }) => !deliberate).length} set-ups`,
      atMost: 1,
    },
  ];
}
