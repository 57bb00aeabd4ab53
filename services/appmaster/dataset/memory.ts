import type { MemoryPlan } from './seam';

const MIB = 1024 * 1024;

/** The rest of the heap is for the user's functions, and for garbage between collections. */
export function planMemory(taskMemoryMb: number): MemoryPlan {
  const heapMb = Math.max(48, Math.floor(taskMemoryMb * 0.625));
  const semiSpaceMb = taskMemoryMb < 256 ? 4 : taskMemoryMb < 512 ? 8 : 16;
  return {
    budgetBytes: Math.floor(heapMb * 0.5 * MIB),
    heapMb,
    youngMb: 3 * semiSpaceMb,
  };
}
