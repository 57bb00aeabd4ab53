/** What the examples should find, worked out by other means than theirs. */
import { EXAMPLES, linesOf, read, shell } from './support';

export function wordCounts(files: string) {
  return shell(
    `cat ${files} | tr -s '[:space:]' '\\n' | grep -v '^$' | sort | uniq -c | sort -k1,1nr -k2 |
       awk '{ print $1 "\\t" $2 }'`,
  );
}

export function salesByCountry() {
  return shell(
    `awk -F, 'FNR == 1 { next }
              NR == FNR { country[$1] = $3; next }
              $2 in country { cents[country[$2]] += $3 }
              END { for (name in cents) printf "%s\\t%.2f\\n", name, cents[name] / 100 }
     ' examples/data/customers.csv examples/data/orders.csv | sort -k2,2nr`,
  );
}

/** Lloyd's algorithm from the first `k` points, until no point changes its group. */
export function kMeans(k: number) {
  const points = linesOf(read(EXAMPLES, 'data/points.txt')).map((line) => {
    const [x, y] = line.split(' ');
    return { x: Number(x), y: Number(y) };
  });
  let centres = points.slice(0, k).map((point) => ({ ...point, size: 0 }));
  for (let before = ''; ;) {
    const groups = points.map(({ x, y }) => {
      const squares = centres.map((centre) => (centre.x - x) ** 2 + (centre.y - y) ** 2);
      return squares.findIndex((square) => squares.every((other) => square <= other));
    });
    if (groups.join() === before) return centres;
    before = groups.join();
    centres = centres.map((_, group) => {
      const members = points.filter((_, index) => groups[index] === group);
      const mean = (axis: 'x' | 'y') =>
        members.reduce((sum, member) => sum + member[axis], 0) / members.length;
      return { x: mean('x'), y: mean('y'), size: members.length };
    });
  }
}

/** From the exact solution of the motion that sweep/throw.mjs follows step by step. */
export function throwMetres(degrees: number) {
  const [speed, drag, radians] = [40, 0.3, (degrees * Math.PI) / 180];
  const terminalSpeed = 9.81 / drag;
  const spent = (seconds: number) => (1 - Math.exp(-drag * seconds)) / drag;
  let [aloft, landed] = [0, 100];
  while (landed - aloft > 1e-9) {
    const seconds = (aloft + landed) / 2;
    const height =
      (speed * Math.sin(radians) + terminalSpeed) * spent(seconds) - terminalSpeed * seconds;
    if (height > 0) aloft = seconds;
    else landed = seconds;
  }
  return speed * Math.cos(radians) * spent(aloft);
}
