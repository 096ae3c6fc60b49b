// What tool search saves, how often it finds the right tool, and what it costs.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { ManifestTool } from '@fusegate/sdk/contracts';
import { createCatalog } from '../../gateway/src/catalog.ts';
import { ToolIndex } from '../../gateway/src/search/tool-index.ts';
import { withTools } from '../e2e/bundles.ts';
import { bodyOf } from '../e2e/http.ts';
import { startStack, type Stack, type TestServer } from '../e2e/stack.ts';
import { round } from './measure.ts';
import { readQueries, repeatTools, toConnector, type QuerySet } from './search/sample.ts';

const TIMED_QUERIES = 80;

async function find(server: TestServer, query: string, token = server.token): Promise<string[]> {
  const { content } = await server.call('search_tools', { query, limit: 10 }, { token });
  const answer: { tools: { name: string }[] } = JSON.parse(content[0].text);
  return answer.tools.map(({ name }) => name);
}

async function time(work: () => Promise<unknown>): Promise<number> {
  const startedAtMs = performance.now();
  await work();
  return performance.now() - startedAtMs;
}

function describeTimes(times: number[]): string {
  const sorted = times.toSorted((a, b) => a - b);
  return [0.5, 0.95].map((share) => round(sorted[Math.floor(sorted.length * share)] ?? 0, 1)).join(' / ');
}

/** In this process and without rests. */
function measureIndex(tools: ManifestTool[]): object {
  setFlagsFromString('--expose-gc');
  const collect: () => void = runInNewContext('gc');
  const index = new ToolIndex(createCatalog({ name: 'bench', version: '1', credentials: {}, tools }).lists.tool);
  collect();
  const [bytesBefore, startedAtMs] = [process.memoryUsage().heapUsed, performance.now()];
  Array.from(index.build());
  const buildMs = performance.now() - startedAtMs;
  collect();
  return {
    'index, ms of CPU': round(buildMs),
    'index, MB': round((process.memoryUsage().heapUsed - bytesBefore) / 1e6, 1),
    'as the cache counts it, MB': round(index.bytes / 1e6, 1),
  };
}

async function measureServer(stack: Stack, server: TestServer): Promise<object> {
  const listBytes = async (cursor?: string): Promise<number> => {
    const { text, body } = await server.rpc('tools/list', { cursor });
    return Buffer.byteLength(text) + (body.result.nextCursor ? await listBytes(body.result.nextCursor) : 0);
  };
  const neighbour = await stack.deploy(withTools(`f.query('ping').handle(() => 'pong')`));
  await neighbour.call('ping');
  const fullBytes = await listBytes();
  bodyOf(await stack.api('PATCH', `/servers/${server.id}`, { toolSearch: true }));
  const shortBytes = await listBytes();

  const first = { ms: 0 };
  void time(() => find(server, 'first')).then((ms) => (first.ms = ms));
  const neighbourTimes: number[] = [];
  while (!first.ms) neighbourTimes.push(await time(() => neighbour.call('ping')));
  const times: number[] = [];
  for (const { query } of readQueries('tuning').slice(0, TIMED_QUERIES))
    times.push(await time(() => find(server, query)));
  return {
    'list, bytes': fullBytes,
    'with search, bytes': shortBytes,
    'smaller by, %': round(100 - (100 * shortBytes) / fullBytes, 1),
    'first search, ms': round(first.ms),
    "a neighbour's calls meanwhile, p50 / p95 ms": describeTimes(neighbourTimes),
    'later searches, p50 / p95 ms': describeTimes(times),
  };
}

async function measureRecall(stack: Stack, server: TestServer, set: QuerySet): Promise<object> {
  const places: number[] = [];
  for (const { tool, query } of readQueries(set)) {
    // One principal may not search this often.
    const { token } = bodyOf(await stack.api('POST', `/servers/${server.id}/tokens`, { name: set, kind: 'agent' }));
    places.push((await find(server, query, token)).indexOf(tool));
  }
  const within = (count: number): number => places.filter((place) => place >= 0 && place < count).length;
  return { queries: places.length, first: within(1), 'in five': within(5), 'in ten': within(10) };
}

export async function run(): Promise<void> {
  await using stack = await startStack();
  for (const copies of [1, 10]) {
    const tools = repeatTools(copies);
    const server = await stack.deploy(toConnector(tools));
    console.log(`${tools.length} tools`);
    console.table({ ...(await measureServer(stack, server)), ...measureIndex(tools) });
    if (copies > 1) continue;
    console.table({
      'held-out': await measureRecall(stack, server, 'held-out'),
      'held-out-2': await measureRecall(stack, server, 'held-out-2'),
      tuning: await measureRecall(stack, server, 'tuning'),
    });
  }
}
