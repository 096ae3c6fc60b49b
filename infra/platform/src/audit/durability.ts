import type { Redis } from 'ioredis';
import type { Log } from '../log.ts';

const NEEDED = { appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction' };
const RISK = 'can lose audit events that are not sealed yet';

/** Only a warning: an operator may trade this for speed, and a managed Redis may not show its settings. */
export async function warnUnlessDurable(client: Redis, log: Log): Promise<void> {
  const needed = Object.entries(NEEDED);
  const advice = (settings: string[][]): string => settings.map((setting) => `"${setting.join(' ')}"`).join(', ');
  try {
    const replies = await Promise.all(needed.map(([name]) => client.config('GET', name)));
    const unmet = needed.filter(([, value], index) => replies[index]?.[1] !== value);
    if (unmet.length > 0) log.warn(`Redis ${RISK}. Set ${advice(unmet)}.`);
  } catch {
    log.warn(`Redis does not show its settings. Without ${advice(needed)} it ${RISK}.`);
  }
}
