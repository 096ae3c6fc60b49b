import type { Log } from '@fusegate/platform';
import type { SandboxObserver } from './observer.ts';
import type { Audience } from './reporter.ts';
import type { Target } from './target.ts';

/** Tells the log and the observer what one server's connector does. The host says whose it is, never the guest. */
export function createAudience(
  { tenantId, serverId, bundleHash }: Target,
  { log, observer }: { log: Log; observer: SandboxObserver | undefined },
): Audience {
  const whose = { tenantId, serverId, bundleHash };
  function tell(report: () => void): void {
    try {
      report();
    } catch (error) {
      log.error({ err: error }, "The sandbox's observer failed");
    }
  }
  return {
    onOutput(output) {
      log[output.level]({ tenantId, serverId, callId: output.callId, line: output.text }, 'Connector output');
      tell(() => observer?.onOutput?.({ ...output, ...whose }));
    },
    onFetch: observer?.onFetch && ((fetch) => tell(() => observer.onFetch?.({ ...fetch, ...whose }))),
  };
}
