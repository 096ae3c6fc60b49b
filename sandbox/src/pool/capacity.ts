import { totalmem } from 'node:os';
import { MIB } from '../limits.ts';

/** How much stays awake. No worker is told of these, and no snapshot depends on them. */
export const DEFAULT_CAPACITY = {
  idleMs: 300_000,
  maxIsolatesPerTenant: 128,
  maxWorkers: 256,
  spareWorkers: 2,
  maxInspections: 2,
  memoryMb: Math.floor((0.7 * Math.min(process.constrainedMemory() || Infinity, totalmem())) / MIB),
  snapshotsMb: 4096,
};

export type Capacity = typeof DEFAULT_CAPACITY;
