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

export function tooManyCalls({ maxConcurrentCalls }: Limits): Fault {
  const message = `This server is already running ${maxConcurrentCalls} calls. Nothing ran; try again in a moment.`;
  return new Fault('too_many_calls', message, { retryAfterMs: 1000 });
}

export function resultTooLarge({ maxResultBytes }: Limits): Fault {
  return new Fault('result_too_large', `The tool ran, but its result is over ${maxResultBytes} bytes. Ask for less.`);
}

export function resultTooDeep({ maxResultLevels }: Limits): Fault {
  return new Fault('result_too_deep', `The tool ran, but its result nests deeper than ${maxResultLevels} levels.`);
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

export function faultOfWorkerEnd(end: WorkerEnd, wasServing: boolean, limits: Limits): Fault {
  if (end === 'out-of-heap') {
    const what = `A connector of this tenant used over ${limits.heapMb} MB of memory at once, so their process failed`;
    return new Fault('memory_limit_exceeded', stopped(what, wasServing));
  }
  if (end === 'over-rss') {
    const what = `The process of this tenant's connectors used over ${limits.workerRssMb} MB of memory`;
    return new Fault('rss_limit_exceeded', stopped(what, wasServing));
  }
  const reason = end === 'closed' ? 'The gateway is shutting down.' : "The connector's process was lost.";
  return wasServing ? new Fault('outcome_unknown', `${reason} ${MAY_HAVE_RUN}`) : notStarted(reason);
}
