// What a 2025 upstream logs between calls goes to the streams on which that principal's 2025 clients listen.
import type { Shelf, Topic } from '@fusegate/platform';
import { secretsOf, type Address } from '@fusegate/platform/remote';
import { createMasker, LOG_SEVERITIES, maskStrings } from '@fusegate/sdk/contracts';
import { nestsDeeperThan } from '../json.ts';
import { guardNotice, MAX_RESULT_LEVELS } from '../policy/guard.ts';
import { readPreferences } from '../protocol/preferences.ts';
import type { Watch } from '../streams/watch.ts';
import type { Visit } from '../visit.ts';

/** Of one session. Those beyond are dropped. */
const MAX_PER_SECOND = 20;
/** For one stream. */
const MAX_WAITING = 40;
const MAX_CHARS = 16_384;

export function relayLogs(
  relay: Topic,
  serverId: string,
  principalId: string,
): (notification: object, address: Address) => void {
  let [second, count] = [0, 0];
  return (notification, address) => {
    const now = Math.floor(performance.now() / 1000);
    [second, count] = [now, now === second ? count + 1 : 1];
    if (count > MAX_PER_SECOND || nestsDeeperThan(notification, MAX_RESULT_LEVELS)) return;
    // The headers may hold a person's own token, which the server's mask does not know.
    const json = JSON.stringify(maskStrings(notification, createMasker(secretsOf(address))));
    if (json.length <= MAX_CHARS) void relay.announce(JSON.stringify({ kind: 'logged', serverId, principalId, json }));
  };
}

const waiting = new WeakMap<Visit, number>();

export function deliverLog(
  { shelf, watch }: { shelf: Shelf; watch: Watch },
  visit: Visit,
  { principalId, json }: { principalId: string; json: string },
): void {
  const count = waiting.get(visit) ?? 0;
  if (principalId !== visit.agent.principal.id || count >= MAX_WAITING) return;
  waiting.set(visit, count + 1);
  watch.addChore(visit.server.tenantId, async () => {
    waiting.set(visit, (waiting.get(visit) ?? 1) - 1);
    const notice = guardNotice(visit.server, json, []);
    if (notice?.method !== 'notifications/message') return;
    const { level } = await readPreferences(shelf, visit);
    if (LOG_SEVERITIES.indexOf(notice.params.level) >= LOG_SEVERITIES.indexOf(level)) visit.exchange.push(notice);
  });
}
