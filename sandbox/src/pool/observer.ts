import type { LOG_LEVELS } from '../protocol/records.ts';

export type LogLevel = (typeof LOG_LEVELS)[number];

export interface Origin {
  tenantId: string;
  serverId: string;
  bundleHash: string;
  /** The connector's own claim, among the calls pending in its isolate. Use it as a label, never to decide access. */
  callId: string | undefined;
}

export interface ConnectorOutput extends Origin {
  /** `error` is a throw that the connector did not catch, or the reason why its isolate was discarded. */
  source: 'console' | 'error';
  level: LogLevel;
  /** Masked, cut to length and limited in rate. Stack frames are as V8 gives them: `connector.js:LINE:COLUMN`. */
  text: string;
}

export interface ConnectorFetch extends Origin {
  method: string;
  /** Scheme, host and port, masked. The path and query are left out, since they often hold credentials. */
  origin: string;
}

/** Hears what connectors do. What it throws is logged and affects no call. */
export interface SandboxObserver {
  onOutput?(output: ConnectorOutput): void;
  /** A request was asked for. The guard may yet refuse it. */
  onFetch?(fetch: ConnectorFetch): void;
}

export interface SandboxStats {
  /** Processes, with the spare and throwaway ones. */
  workers: number;
  isolates: number;
  /** What tenants' workers count against the memory budget. */
  memoryBytes: number;
  /** This and the next count from the start of the process. */
  wakes: { snapshot: number; codeCache: number; source: number };
  /** Tenants' workers that ended without being asked to. */
  crashes: number;
}
