import type { Call } from '@fusegate/sdk/contracts';
import type { Network } from './outbound.ts';

/** One call's line to the host's services. Requests come from the tenant's code: names and JSON are unchecked. */
export interface CallServices {
  /** Resolves with JSON text. A Fault's code and message reach the connector; any other error is only logged. */
  ask(service: string, requestJson: string): Promise<string>;
  close(): void;
}

/** A server's connector, with what it takes to run it. */
export interface Target {
  tenantId: string;
  serverId: string;
  /** Gives this person an isolate of their own, beside the server's others. */
  personId?: string;
  /**
   * Changes with the deployment, the secrets or the network. A new version for a server gets a new isolate; the old
   * one finishes its running calls and is discarded.
   */
  version: string;
  /** The SHA-256 of the script, in hex. It names the bundle's snapshot. */
  bundleHash: string;
  secrets: Record<string, string>;
  /** Handed to `outbound.ts` unread. */
  network: Omit<Network, 'egress' | 'inFlight'>;
  /** Called only on a wake that has no snapshot. */
  loadScript(): Promise<string>;
  /** Called on a call's first request. When the call ends, for any reason, `signal` is aborted and `close` called. */
  openServices?(call: Call, signal: AbortSignal): CallServices;
}

/** Whoever waits for a call. */
export interface CallListener {
  /** An abort fails the call with `cancelled`, and aborts the connector's `channel.signal`. */
  signal?: AbortSignal;
  /** Capped in size and rate. It is neither parsed nor masked. */
  onNotice?(json: string): void;
}
