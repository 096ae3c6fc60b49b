import { callReportSchema, type CallReport } from '@fusegate/sdk/contracts';
import { catchUp } from '../audit/seal.ts';
import { search } from '../audit/search.ts';
import type { Deps } from '../deps.ts';
import type { LogScope } from './read.ts';

/** Other events name a call too, such as the reading of its capture. */
const OF_THE_CALL = new Set(['tool.call', 'tool.started', 'prompt.get', 'resource.read', 'completion.complete']);

/** Of the call's last event, only what its author needs: a deploy token may not read the audit log. */
export async function findCallEvent(
  deps: Deps,
  { tenantId, serverId }: LogScope,
  callId: string,
): Promise<CallReport['event']> {
  await catchUp(deps, tenantId, 0);
  for await (const { hits } of search(deps, tenantId, { callId, serverId })) {
    const event = hits.map(({ record }) => JSON.parse(record)).find(({ type }) => OF_THE_CALL.has(type));
    if (event) return callReportSchema.shape.event.parse(event);
  }
  return null;
}
