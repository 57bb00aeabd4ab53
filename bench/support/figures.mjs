// What a row returns, and how it is judged and printed.

/**
 * @typedef {object} Figure
 * @property {string} name
 * @property {string} unit
 * @property {number[]} heddle One sample for each run.
 * @property {number[]} [peer] What Heddle is compared with. The ratio is of the two medians.
 * @property {string} [peerName]
 * @property {number} [atLeast] The target for Heddle's median divided by the peer's.
 * @property {number} [atMost]
 */

export function summarise(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return {
    median: (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2,
    least: sorted[0],
    most: sorted.at(-1),
  };
}

/** A tiny run is too short for its times to mean anything, so it gets no verdict. */
export function judge({ heddle: ours, peer: theirs, atLeast, atMost, ...labels }, tiny) {
  const [heddle, peer] = [summarise(ours), theirs && summarise(theirs)];
  const ratio = peer ? heddle.median / peer.median : null;
  const isMet = atLeast === undefined ? ratio <= atMost : ratio >= atLeast;
  return {
    ...labels,
    heddle,
    peer,
    ratio,
    bound: atLeast === undefined ? 'at most' : 'at least',
    target: atLeast ?? atMost,
    met: tiny || ratio === null ? null : isMet,
  };
}

function formatNumber(value) {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
}

export function formatSpread({ median, least, most }) {
  const spread = least === most ? '' : ` (${formatNumber(least)}-${formatNumber(most)})`;
  return formatNumber(median) + spread;
}

export function formatTable(results) {
  const lines = [
    ['Work', 'Unit', 'Heddle', 'Peer', 'The peer is', 'Ratio', 'Target', 'Met'],
    ...results.map(({ name, unit, heddle, peer, peerName, ratio, bound, target, met }) => [
      name,
      unit,
      formatSpread(heddle),
      peer ? formatSpread(peer) : '-',
      peer ? peerName : '-',
      ratio === null ? '-' : formatNumber(ratio),
      `${bound} ${target}`,
      met === null ? '-' : met ? 'yes' : 'NO',
    ]),
  ];
  const widths = lines[0].map((_, column) => Math.max(...lines.map((line) => line[column].length)));
  const pad = (line) => line.map((cell, column) => cell.padEnd(widths[column]));
  return lines.map((line) => pad(line).join('  ').trimEnd()).join('\n');
}
