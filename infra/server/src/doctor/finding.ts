import { Fault } from '@fusegate/sdk/contracts';

export interface Finding {
  /** `fail`: a start would be refused, or data is at risk. `warn`: the operator must judge it. */
  level: 'ok' | 'warn' | 'fail';
  subject: string;
  /** Unless all is well, it ends with what to do. */
  text: string;
}

const MAX_SKEW_MS = 2000;
/** One-time codes change this often. */
const HARMFUL_SKEW_MS = 30_000;

/** A check that throws has failed, and the others still run. */
export async function attempt(subject: string, check: () => Promise<Finding[]> | Finding[]): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    const text =
      error instanceof Fault
        ? error.message
        : `Could not be checked (${String(error)}). Put that right, and run this again.`;
    return [{ level: 'fail', subject, text }];
  }
}

/** Only a difference that the round trip cannot explain counts. */
export async function checkClock(store: string, readMs: () => Promise<number>): Promise<Finding> {
  const beforeMs = Date.now();
  const theirMs = await readMs();
  const skewMs = Math.max(0, beforeMs - theirMs, theirMs - Date.now());
  const subject = 'Clock';
  if (skewMs <= MAX_SKEW_MS) return { level: 'ok', subject, text: `Agrees with that of ${store}.` };
  const text = `${Math.round(skewMs / 1000)} s ${theirMs > beforeMs ? 'behind' : 'ahead of'} that of ${store}, which upsets limits, expiry and one-time codes. Run NTP on both machines.`;
  return { level: skewMs < HARMFUL_SKEW_MS ? 'warn' : 'fail', subject, text };
}
