import { call, type Output } from '../../../api/client.ts';

export type Policy = Output<'GET /servers/{serverId}/policy'>;

/** The API replaces a policy whole. Reading it afresh keeps what a colleague changed since this page was opened. */
export async function changePolicy(serverId: string, change: (policy: Policy) => Partial<Policy>): Promise<unknown> {
  const policy = await call('GET /servers/{serverId}/policy', { serverId });
  return call('PUT /servers/{serverId}/policy', { serverId, body: { ...policy, ...change(policy) } });
}

/** Rules have no ids, so one is known by what it says. */
export function without<Rule>(rules: Rule[], unwanted: Rule): Rule[] {
  const index = rules.findIndex((rule) => JSON.stringify(rule) === JSON.stringify(unwanted));
  return rules.filter((_rule, at) => at !== index);
}
