// Everything that watches calls hangs from here. None of it can change a verdict or make a call wait.
import type { Keyring, Log } from '@fusegate/platform';
import type { Egress } from '@fusegate/platform/egress';
import type { Metric } from '@fusegate/platform/telemetry';
import type { Database } from '@fusegate/prisma';
import type { SandboxObserver } from '@fusegate/sandbox';
import type { CallRequest } from '../call-path.ts';
import type { Order } from '../resolve.ts';
import type { Verdict } from '../verdict.ts';
import { CallCounts } from './call-counts.ts';
import { createConnectorLogs } from './connector-logs.ts';
import { createLogStore } from './log-store.ts';
import type { Tracing } from './tracing.ts';

/** Hears how a call ended, and hands its verdict back. `order` is absent when the call was refused. */
type EndCall = (verdict: Verdict, outcome: string, order?: Order) => Verdict;

export interface Telemetry {
  beginCall(request: CallRequest): EndCall;
  /** For a request that is refused before it becomes a call. */
  countRefusal(reason: string): void;
  /** Absent unless OpenTelemetry is configured. */
  tracing: Tracing | undefined;
  observeSandbox: SandboxObserver;
  readMetrics(): Metric[];
  close(): Promise<void>;
}

interface TelemetryDeps {
  db: Database;
  keyring: Keyring;
  egress: Egress;
  tracing: Tracing | undefined;
  now: () => number;
  log: Log;
}

export function createTelemetry(deps: TelemetryDeps): Telemetry {
  const { egress, tracing, log } = deps;
  const counts = new CallCounts();
  const store = createLogStore(deps);
  const logs = createConnectorLogs({ ...deps, store });
  egress.observe(logs.noteRequest);

  return {
    beginCall(request) {
      const startedAtMs = performance.now();
      return (verdict, outcome, order) => {
        const { callId, server, ask } = request;
        try {
          if (order) {
            counts.countCall(ask.method, outcome, (performance.now() - startedAtMs) / 1000);
            logs.noteCall(request, order, verdict);
          } else counts.countRefusal(outcome);
          tracing?.noteCall(request, outcome);
          if (outcome !== 'ok')
            log.debug({ callId, tenantId: server.tenantId, serverId: server.id, outcome }, 'a call did not succeed');
        } catch (error) {
          log.error({ err: error, callId }, 'could not observe a call');
        }
        return verdict;
      };
    },
    countRefusal: (reason) => counts.countRefusal(reason),
    tracing,
    observeSandbox: logs.noteOutput,
    readMetrics: () => [
      ...counts.read(),
      {
        name: 'fusegate_connector_log_lines_total',
        help: "Lines and captures for servers' logs.",
        type: 'counter',
        samples: Object.entries(store.counts).map(([fate, value]) => ({ labels: { fate }, value })),
      },
    ],
    close: () => store.close(),
  };
}
