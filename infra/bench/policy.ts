// How soon a withdrawal of access reaches another node.
import { bodyOf } from '../e2e/http.ts';
import { modernRequest, openStream } from '../e2e/streams.ts';
import { startFusegate, type Fusegate } from './contenders.ts';
import { round } from './measure.ts';

const WITHDRAWALS = 30;

/** From sending the change to one node until a stream on the other has closed. */
async function timeWithdrawals({ stack, server }: Fusegate): Promise<object> {
  const other = await stack.addNode();
  const withdrawals = {
    revocation: (id: string) => stack.api('DELETE', `/tokens/${id}`),
    'kill switch': (principalId: string) =>
      stack.api('POST', `/tenants/${server.tenantId}/kill-switches`, { principalId }),
  };
  const table: Record<string, object> = {};
  for (const [name, withdraw] of Object.entries(withdrawals)) {
    const times: number[] = [];
    while (times.length < WITHDRAWALS) {
      const { id, token } = bodyOf(await stack.api('POST', `/servers/${server.id}/tokens`, { name, kind: 'agent' }));
      using stream = await openStream(
        `${other.url}/mcp/${server.id}`,
        ...modernRequest(token, 'subscriptions/listen', { notifications: {} }),
      );
      if (stream.status !== 200) throw new Error(`The stream did not open: HTTP ${stream.status}.`);
      const startedAtMs = performance.now();
      await Promise.all([withdraw(id).then(bodyOf), stream.ended]);
      times.push(performance.now() - startedAtMs);
    }
    times.sort((a, b) => a - b);
    table[name] = { 'median ms': round(times[WITHDRAWALS >> 1] ?? NaN, 1), 'worst ms': round(times.at(-1) ?? NaN, 1) };
  }
  return table;
}

export async function run(): Promise<void> {
  await using fusegate = await startFusegate('production');
  console.table(await timeWithdrawals(fusegate));
}
