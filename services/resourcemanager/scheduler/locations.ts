/** The number of a name that nobody holds. */
export const NOWHERE = -1;

/**
 * Numbers the hosts, node ids and racks that nodes have or asks name. A look-up by name reads
 * strings all over the heap, so the engine makes one as a row arrives, and none after that.
 */
export class Locations {
  private readonly numbers = new Map<string, number>();
  private readonly names: string[] = [];
  private readonly holders: number[] = [];
  private readonly unused: number[] = [];

  /** How many names are held. */
  get size(): number {
    return this.numbers.size;
  }

  numberOf(name: string): number {
    return this.numbers.get(name) ?? NOWHERE;
  }

  nameOf(location: number): string {
    return this.names[location] ?? '';
  }

  /** The number stays this name's until each hold has been dropped. */
  hold(name: string, known = this.numberOf(name)): number {
    const location = known === NOWHERE ? this.add(name) : known;
    this.holders[location] = (this.holders[location] ?? 0) + 1;
    return location;
  }

  drop(location: number): void {
    const left = (this.holders[location] = (this.holders[location] ?? 0) - 1);
    if (left > 0) return;
    this.numbers.delete(this.nameOf(location));
    this.names[location] = '';
    this.unused.push(location);
  }

  private add(name: string): number {
    const location = this.unused.pop() ?? this.names.length;
    this.numbers.set(name, location);
    this.names[location] = name;
    return location;
  }
}
