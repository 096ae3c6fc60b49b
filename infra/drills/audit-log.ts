import { parseKeys } from '../../sdk/src/cli/audit/checkpoints.ts';
import { verifyExport } from '../../sdk/src/cli/audit/verify.ts';
import { bodyOf } from '../e2e/http.ts';
import type { Call } from './load.ts';
import type { AuditEvent } from './reconcile.ts';
import type { Site } from './site.ts';
import { until } from './until.ts';

/** Both tenants' exports. Throws unless they pass the check of `mcpfusion audit verify`. */
export async function readVerifiedEvents({ stack, servers }: Site): Promise<AuditEvent[]> {
  const keys = new Map(parseKeys((await stack.api('GET', '/audit/key')).text, 'the audit key'));
  const exports = servers.map(async ({ tenantId }) => {
    const { text } = await stack.api('GET', `/tenants/${tenantId}/audit/export`);
    await verifyExport([Buffer.from(text)], { keys });
    const records = text.trimEnd().split('\n').slice(0, -1);
    return records.map((record): AuditEvent => JSON.parse(record));
  });
  return (await Promise.all(exports)).flat();
}

/** A checkpoint covers only what is sealed, whereas an export would do the sealer's work for it. */
export async function countSealed({ stack, servers }: Site): Promise<number> {
  const checkpoints = servers.map(({ tenantId }) => stack.api('GET', `/tenants/${tenantId}/audit/checkpoint`));
  return (await Promise.all(checkpoints)).reduce((sum, answer) => sum + bodyOf(answer).size, 0);
}

/** Waits for the sealers to add the two events of each call that has been answered so far. */
export function untilSealed(
  site: Site,
  { calls, sealedBefore }: { calls: Call[]; sealedBefore: number },
): Promise<number> {
  const due = sealedBefore + 2 * calls.filter(({ told }) => told === 'ok').length;
  return until('the answered calls are sealed', async () => (await countSealed(site)) >= due);
}
