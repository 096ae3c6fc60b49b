import { Fault } from '@fusegate/sdk/contracts';
import type { Limits } from '../limits.ts';
import type { WorkerEnd } from './worker-process.ts';

export const MAY_HAVE_RUN = 'The tool may have had its effect, so check before calling it again.';

/** Only for a call that certainly never reached the guest. */
export function notStarted(reason: string, cause?: unknown): Fault {
  return new Fault('unavailable', `${reason} Nothing ran; try again in a moment.`, { retryAfterMs: 1000, cause });
}

export function cancelled(): Fault {
  return new Fault('cancelled', `The call was cancelled. ${MAY_HAVE_RUN}`);
}

function stopped(what: string, wasServing: boolean): string {
  return wasServing ? `${what} and was stopped. ${MAY_HAVE_RUN}` : `${what} while starting.`;
}

export function faultOfStop(reason: 'cpu' | 'memory', wasServing: boolean, { cpuMs, heapMb }: Limits): Fault {
  return reason === 'cpu'
    ? new Fault(
        'cpu_limit_exceeded',
        stopped(`The connector computed for over ${cpuMs} ms without a pause`, wasServing),
      )
    : new Fault('memory_limit_exceeded', stopped(`The connector used over ${heapMb} MB of memory`, wasServing));
}

export function faultOfWorkerEnd(end: WorkerEnd, wasServing: boolean, { workerRssMb }: Limits): Fault {
  if (end === 'out-of-memory') {
    const what = `The connector's process ran out of memory (its limit is ${workerRssMb} MB)`;
    return new Fault('memory_limit_exceeded', stopped(what, wasServing));
  }
  const reason = end === 'closed' ? 'The gateway is shutting down.' : "The connector's process was lost.";
  return wasServing ? new Fault('outcome_unknown', `${reason} ${MAY_HAVE_RUN}`) : notStarted(reason);
}
