export interface Sample {
  /** Values come from closed lists of our own, never from a tenant or a client. */
  labels?: Record<string, string>;
  value: number;
  /** For the parts of a histogram. */
  suffix?: '_bucket' | '_sum' | '_count';
}

/** One metric, as it stands at the moment it is read. */
export interface Metric {
  name: string;
  help: string;
  type: 'counter' | 'gauge' | 'histogram';
  samples: Sample[];
}

function formatSample(name: string, { labels = {}, value, suffix }: Sample): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
  return `${name}${suffix ?? ''}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
}

/** Prometheus's text format, version 0.0.4. */
export function formatMetrics(metrics: Metric[]): string {
  return metrics
    .flatMap(({ name, help, type, samples }) => [
      `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`,
      ...samples.map((sample) => formatSample(name, sample)),
    ])
    .join('');
}
