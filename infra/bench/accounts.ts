// What acting as a person costs a call, and what it costs when more people call than a tenant may have isolates.
import { startLenientProvider } from '../e2e/account-provider.ts';
import { toScript } from '../e2e/bundles.ts';
import { bodyOf, send } from '../e2e/http.ts';
import { addPerson, connectAgent, type TestPerson } from '../e2e/people.ts';
import type { TestServer } from '../e2e/stack.ts';
import { NEVER_MET, ORDERS, startFusegate, type Contender, type Fusegate } from './contenders.ts';
import { alternate, ordersJob, round } from './measure.ts';

const CROWDS = [1, 100, 160];
const CALLS = 480;

async function signIn(plain: Fusegate, server: TestServer, person: TestPerson, name: string): Promise<Contender> {
  bodyOf(await plain.stack.api('POST', `/servers/${server.id}/access`, { personId: person.id, tools: ['*'] }));
  const { access_token: token } = await connectAgent(plain.stack, person, server.url);
  return { ...plain, name, url: server.url, headers: { authorization: `Bearer ${token}` } };
}

/** One call at a time, each person in turn. The first round wakes them and is not counted. */
async function timeInTurn(people: Contender[]): Promise<object> {
  const { method, params, expected } = ordersJob(5);
  const times: number[] = [];
  while (times.length < CALLS + people.length) {
    for (const { url, headers } of people) {
      const startedAtMs = performance.now();
      const { text } = await send('POST', url, { headers, body: { jsonrpc: '2.0', id: 1, method, params } });
      times.push(performance.now() - startedAtMs);
      if (!text.includes(expected)) throw new Error(`A wrong reply: ${text}`);
    }
  }
  const warm = times.slice(people.length).sort((a, b) => a - b);
  return { 'median ms': round(warm[warm.length >> 1] ?? NaN, 1), 'worst ms': round(warm.at(-1) ?? NaN, 1) };
}

export async function run(): Promise<void> {
  await using plain = await startFusegate('production');
  const { stack } = plain;
  const { tenantId } = plain.server;
  const server = await stack.deploy({ script: await toScript(ORDERS) }, { tenantId });
  bodyOf(await stack.api('PATCH', `/servers/${server.id}`, { rateLimit: NEVER_MET }));
  await using lenient = await startLenientProvider(stack, server.id);
  const people: Contender[] = [];
  async function addOne(): Promise<TestPerson> {
    const person = await addPerson(stack, tenantId);
    await lenient.connect(person);
    people.push(await signIn(plain, server, person, 'with an account'));
    return person;
  }

  const without = await signIn(plain, plain.server, await addOne(), 'without');
  const measured = await alternate([without, ...people], ordersJob(5), { rounds: 5, seconds: 2 });
  console.table(
    Object.fromEntries([...measured].map(([{ name }, { perSecond }]) => [name, { 'calls/s': round(perSecond) }])),
  );

  const table: Record<string, object> = {};
  for (const size of CROWDS) {
    while (people.length < size) await addOne();
    table[`${size} in turn`] = await timeInTurn(people);
  }
  console.table(table);
}
