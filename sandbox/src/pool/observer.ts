import type { LOG_LEVELS } from '../protocol/records.ts';

export type LogLevel = (typeof LOG_LEVELS)[number];

export interface ConnectorOutput {
  tenantId: string;
  serverId: string;
  bundleHash: string;
  /** The connector's own claim, among the calls pending in its isolate. Use it as a label, never to decide access. */
  callId: string | undefined;
  /** `error` is a throw that the connector did not catch, or the reason why its isolate was discarded. */
  source: 'console' | 'error';
  level: LogLevel;
  /** Masked, cut to length and limited in rate. Stack frames are as V8 gives them: `connector.js:LINE:COLUMN`. */
  text: string;
}

/** Hears what connectors print and throw. What it throws itself is logged, and affects no call. */
export type SandboxObserver = (output: ConnectorOutput) => void;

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
