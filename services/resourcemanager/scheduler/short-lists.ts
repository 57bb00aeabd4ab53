/**
 * Ordered lists that change at every grant, and then only a little. Moving items by hand is several
 * times quicker there than `splice` and `sort`, which allocate.
 */
type Compare<Item> = (a: Item, b: Item) => number;

export function removeFrom<Item>(list: Item[], item: Item): void {
  for (let index = list.indexOf(item) + 1; index < list.length; index++)
    list[index - 1] = list[index] as Item;
  list.pop();
}

/** Puts the item at `from` in its place. The others must be in order. */
export function reorder<Item>(list: Item[], from: number, compare: Compare<Item>): void {
  const item = list[from] as Item;
  let low = from;
  let high = from;
  if (from > 0 && compare(item, list[from - 1] as Item) < 0) {
    low = 0;
    high = from - 1;
  } else if (from + 1 < list.length && compare(item, list[from + 1] as Item) > 0) {
    low = from + 1;
    high = list.length - 1;
  }
  // The item is to end up between `low` and `high`. Those beyond `from` move up when it leaves.
  const shift = low > from ? 1 : 0;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (compare(item, list[middle + shift] as Item) < 0) high = middle;
    else low = middle + 1;
  }
  for (let index = from; index > low; index--) list[index] = list[index - 1] as Item;
  for (let index = from; index < low; index++) list[index] = list[index + 1] as Item;
  list[low] = item;
}

export function insertInOrder<Item>(list: Item[], item: Item, compare: Compare<Item>): void {
  reorder(list, list.push(item) - 1, compare);
}

/** An insertion sort, for a list that is nearly in order. */
export function restoreOrder<Item>(list: Item[], compare: Compare<Item>): void {
  for (let next = 1; next < list.length; next++) {
    const item = list[next] as Item;
    let index = next;
    for (; index > 0 && compare(item, list[index - 1] as Item) < 0; index--)
      list[index] = list[index - 1] as Item;
    list[index] = item;
  }
}
