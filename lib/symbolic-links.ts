/** The rule for the symbolic links of a shipped folder, which the client and the node both apply. */

/** As in Linux, which gives up on a path after this many links. */
const MOST_LINK_HOPS = 40;

/** Targets, by each link's path from the folder's root. */
export type Links = ReadonlyMap<string, string>;

/** Follows a path as the system would: links that are each harmless can lead out together. */
function leadsOutside(path: string, links: Links): boolean {
  const reached: string[] = [];
  const ahead = path.split('/');
  let hops = 0;
  for (let part = ahead.shift(); part !== undefined; part = ahead.shift()) {
    if (part === '' || part === '.') continue;
    if (part === '..') {
      if (reached.pop() === undefined) return true;
      continue;
    }
    const target = links.get([...reached, part].join('/'));
    if (target === undefined) reached.push(part);
    else if (target.startsWith('/')) return true;
    else if (++hops > MOST_LINK_HOPS) return false;
    else ahead.unshift(...target.split('/'));
  }
  return false;
}

/** An absolute link is named first, since others may lead out only through it. */
export function findOutwardLink(links: Links): { path: string; target: string } | undefined {
  const all = [...links].map(([path, target]) => ({ path, target }));
  return (
    all.find(({ target }) => target.startsWith('/')) ??
    all.find(({ path }) => leadsOutside(path, links))
  );
}
