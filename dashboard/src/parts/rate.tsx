import type { ReactNode } from 'react';
import { Input } from '../ui/fields.tsx';
import type { Values } from '../ui/values.ts';

interface Rate {
  limit: number;
  windowMs: number;
}

export function RateFields({ rate }: { rate?: Rate | null }): ReactNode {
  const seconds = rate ? rate.windowMs / 1000 : 60;
  return (
    <div className="pair">
      <Input name="limit" label="Rate limit, in calls" type="number" min={1} optional defaultValue={rate?.limit} />
      <Input name="seconds" label="Within, in seconds" type="number" min={0} step="any" defaultValue={seconds} />
    </div>
  );
}

export function readRate(values: Values): Rate | undefined {
  const limit = values.number('limit');
  return limit === undefined ? undefined : { limit, windowMs: Math.round(Number(values.text('seconds')) * 1000) };
}
