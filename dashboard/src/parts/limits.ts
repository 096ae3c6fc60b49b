import { formatCount, formatRate } from '../ui/format.ts';

type Limit = { limit: number; windowMs: number } | { limit: number; period: string } | { concurrent: number };

export function describeLimit(limit: Limit): string {
  if ('concurrent' in limit) return `${formatCount(limit.concurrent, 'call')} at a time`;
  return 'period' in limit ? `${formatCount(limit.limit, 'call')} per calendar ${limit.period}` : formatRate(limit);
}
