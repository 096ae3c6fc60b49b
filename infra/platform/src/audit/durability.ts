import type { Redis } from 'ioredis';
import type { Log } from '../log.ts';

const NEEDED = { appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction' };
const RISK = 'can lose audit events that are not sealed yet';

/** What Redis can lose and what to set, if anything. A managed Redis may refuse to show a setting, or leave it out. */
export async function findDurabilityRisk(client: Redis): Promise<{ isHidden: boolean; text: string } | undefined> {
  const read = async (name: string): Promise<unknown> => (await client.config('GET', name).catch(() => []))[1];
  const settings = await Promise.all(
    Object.entries(NEEDED).map(async ([name, needed]) => ({ name, needed, actual: await read(name) })),
  );
  const unmet = settings.filter(({ needed, actual }) => actual !== needed);
  if (unmet.length === 0) return undefined;
  const advice = unmet.map(({ name, needed }) => `"${name} ${needed}"`).join(', ');
  const isHidden = unmet.every(({ actual }) => actual === undefined);
  const text = isHidden
    ? `Redis does not show its settings. Without ${advice} it ${RISK}.`
    : `Redis ${RISK}. Set ${advice}.`;
  return { isHidden, text };
}

/** Only a warning: an operator may trade this for speed. */
export async function warnUnlessDurable(client: Redis, log: Log): Promise<void> {
  const risk = await findDurabilityRisk(client);
  if (risk) log.warn(risk.text);
}
