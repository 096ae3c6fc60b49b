// OpenTelemetry's SDK reads the OTEL_* variables for itself. It is not loaded until one names a destination.
import { createTracing, type Tracing } from '@fusegate/gateway';
import type { Log } from '@fusegate/platform';
import type { Metric } from '@fusegate/platform/telemetry';
import { diag, DiagLogLevel, metrics } from '@opentelemetry/api';

export interface OpenTelemetrySettings {
  exportsTraces: boolean;
  exportsMetrics: boolean;
  isNamed: boolean;
}

export interface OpenTelemetry {
  tracing: Tracing;
  /** Sends the counters and gauges of `/metrics` along with OpenTelemetry's own. */
  report(read: () => Promise<Metric[]>): Promise<void>;
  close(): Promise<void>;
}

/** Nothing when it is off. */
export function readOpenTelemetrySettings(env: NodeJS.ProcessEnv): OpenTelemetrySettings | undefined {
  const read = (name: string): string => env[`OTEL_${name}`]?.trim().toLowerCase() ?? '';
  const isExported = (signal: string): boolean => {
    const exporter = read(`${signal}_EXPORTER`);
    return exporter
      ? exporter !== 'none'
      : !!(read('EXPORTER_OTLP_ENDPOINT') || read(`EXPORTER_OTLP_${signal}_ENDPOINT`));
  };
  const [exportsTraces, exportsMetrics] = [isExported('TRACES'), isExported('METRICS')];
  if (read('SDK_DISABLED') === 'true' || !(exportsTraces || exportsMetrics)) return undefined;
  const isNamed = read('SERVICE_NAME') !== '' || /(?:^|,)\s*service\.name\s*=/.test(read('RESOURCE_ATTRIBUTES'));
  return { exportsTraces, exportsMetrics, isNamed };
}

export async function startOpenTelemetry(settings: OpenTelemetrySettings, log: Log): Promise<OpenTelemetry> {
  const { NodeSDK } = await import('@opentelemetry/sdk-node');
  const warn = (...parts: unknown[]): void => log.warn({ problem: parts.join(' ') }, 'OpenTelemetry has a problem');
  diag.setLogger({ error: warn, warn, info: warn, debug: warn, verbose: warn }, DiagLogLevel.WARN);
  const sdk = new NodeSDK({
    serviceName: settings.isNamed ? undefined : 'fusegate',
    spanProcessors: settings.exportsTraces ? undefined : [],
    metricReaders: settings.exportsMetrics ? undefined : [],
    logRecordProcessors: [],
  });
  sdk.start();

  return {
    tracing: createTracing(),
    async report(read) {
      const meter = metrics.getMeter('fusegate');
      const plain = (await read()).filter(({ type }) => type !== 'histogram');
      const instruments = new Map(
        plain.map(({ name, type, help: description }) => [
          name,
          type === 'counter'
            ? meter.createObservableCounter(name.replace(/_total$/, ''), { description })
            : meter.createObservableGauge(name, { description }),
        ]),
      );
      meter.addBatchObservableCallback(
        async (result) => {
          for (const { name, samples } of await read()) {
            const instrument = instruments.get(name);
            if (instrument) for (const { value, labels } of samples) result.observe(instrument, value, labels);
          }
        },
        [...instruments.values()],
      );
    },
    close: () => sdk.shutdown().catch(warn),
  };
}
