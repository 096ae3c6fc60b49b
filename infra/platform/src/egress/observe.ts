import type { FaultCode } from '@fusegate/sdk/contracts';
import { toEgressFault } from './failure.ts';
import type { EgressPolicy } from './policy.ts';

interface Attempt {
  callId?: string;
  /** `CONNECT` for a connection that is not HTTP. */
  method: string;
  /** With its port, unless that is the usual one. */
  host: string;
}

/** One hop of a request, or one connection. It never holds a path, header or body. */
export interface EgressEvent extends Attempt {
  tenantId: string;
  serverId?: string;
  /** `ok` when there was an answer, whatever its status. A refusal is `egress_denied`. */
  outcome: 'ok' | FaultCode;
  status?: number;
  /** Until the response's headers. */
  durationMs: number;
}

/** Must not throw. */
export type EgressObserver = (event: EgressEvent) => void;

/** Reports how an attempt ends, and makes a Fault of its failure. */
export type Watch = <Result extends object>(
  policy: EgressPolicy,
  attempt: Attempt,
  work: Promise<Result>,
) => Promise<Result>;

/** A guest chooses both, at any length. */
const MAX_HOST_CHARS = 260;
const MAX_METHOD_CHARS = 20;

export function createWatch(observers: EgressObserver[]): Watch {
  return async ({ tenantId, serverId, mask = String }, { callId, method, host }, work) => {
    const startedAtMs = performance.now();
    const report = (outcome: EgressEvent['outcome'], status?: number): void => {
      for (const observe of observers) {
        const where = { method: mask(method).slice(0, MAX_METHOD_CHARS), host: mask(host).slice(0, MAX_HOST_CHARS) };
        observe({ tenantId, serverId, callId, ...where, outcome, status, durationMs: performance.now() - startedAtMs });
      }
    };
    try {
      const result = await work;
      report('ok', 'status' in result ? Number(result.status) : undefined);
      return result;
    } catch (error) {
      const fault = toEgressFault(error, host);
      report(fault.code);
      throw fault;
    }
  };
}
