const DURATION_UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

const numbers = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat('en');
const moments = new Intl.DateTimeFormat('en', {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

export function formatNumber(value: number): string {
  return (value < 100_000 ? numbers : compact).format(value);
}

export function formatCount(count: number, noun: string): string {
  return `${numbers.format(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatMs(ms: number | null | undefined): string {
  if (ms === null || ms === undefined) return '–';
  return ms < 1000 ? `${numbers.format(ms)} ms` : `${numbers.format(ms / 1000)} s`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${numbers.format(bytes / 1000)} kB` : `${numbers.format(bytes / 1e6)} MB`;
}

/** In the largest unit that divides it. */
export function formatDuration(ms: number): string {
  const unit = DURATION_UNITS.find(([, size]) => ms % size === 0);
  return unit ? formatCount(ms / unit[1], unit[0]) : `${ms} ms`;
}

export function formatRate({ limit, windowMs }: { limit: number; windowMs: number }): string {
  return `${formatCount(limit, 'call')} per ${formatDuration(windowMs).replace(/^1 /, '')}`;
}

export function formatMoment(time: string): string {
  return moments.format(new Date(time));
}

export function formatRelative(time: string): string {
  const aheadMs = Date.parse(time) - Date.now();
  if (Math.abs(aheadMs) < 60_000) return aheadMs > 5000 ? 'in under a minute' : 'just now';
  const [unit, size] = DURATION_UNITS.find(([, ms]) => Math.abs(aheadMs) >= ms) ?? ['second', 1000];
  return relative.format(Math.round(aheadMs / size), unit);
}

/** `rate_limited` becomes "Rate limited". */
export function formatCode(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll('_', ' ');
}
