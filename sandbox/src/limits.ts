const MIB = 1024 * 1024;

/** docs/sandbox.md says what each one bounds and how it fails. */
export const DEFAULT_LIMITS = {
  // For each isolate.
  heapMb: 128,
  cpuMs: 3000,
  bootMs: 5000,
  maxResultBytes: 8 * MIB,
  maxConcurrentCalls: 1024,
  maxTimers: 50_000,
  maxLogLinesPerSecond: 100,
  maxNoticesPerSecond: 1000,
  maxOpenAsks: 4096,
  maxAsksPerCall: 10_000,
  maxOpenRequests: 128,
  maxRequestsPerCall: 1000,
  maxRequestBytes: 8 * MIB,
  maxResponseBytes: 16 * MIB,
  idleMs: 300_000,
  // For each tenant.
  workerRssMb: 1024,
  maxIsolates: 64,
  maxBytesInFlight: 128 * MIB,
  // For the node.
  maxWorkers: 128,
  spareWorkers: 2,
  maxInspections: 2,
};

export type Limits = typeof DEFAULT_LIMITS;
