// Whether a sink keeps up with the headline load, and how fast each kind sends a backlog. The receivers only count.
import { createServer as createHttpsServer } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import { bodyOf } from '../e2e/http.ts';
import { listenOnLoopback } from '../e2e/loopback.ts';
import { startServices } from '../e2e/services.ts';
import { startStackForSinks } from '../e2e/siem/stack.ts';
import { CERTIFICATES } from '../e2e/siem/stand-in.ts';
import { ORDERS } from './contenders.ts';
import { CONNECTIONS, ordersJob, round } from './measure.ts';
import { drive } from './wrk.ts';

const SECONDS = 3;
const ROUNDS = 3;
const KINDS = ['splunk', 'datadog', 'elasticsearch', 'otlp', 'webhook', 'syslog'];

export async function run(): Promise<void> {
  await using opened = new AsyncDisposableStack();
  const stores = opened.adopt(await startServices(), (services) => services.stop());
  const https = createHttpsServer(CERTIFICATES.server, (request, response) =>
    request.resume().on('end', () => response.end('{}')),
  );
  const tls = createTlsServer(CERTIFICATES.server, (socket) => socket.on('error', () => {}).resume());
  const httpsUrl = `https://127.0.0.1:${await listenOnLoopback(opened.use(https))}`;
  const tlsUrl = `tls://127.0.0.1:${await listenOnLoopback(opened.use(tls))}`;
  const stack = opened.use(await startStackForSinks(stores));
  const server = await stack.deploy(ORDERS);
  const sinks = `/tenants/${server.tenantId}/sinks`;

  async function addSink(settings: { kind: string; format?: string; from?: Date }): Promise<string> {
    const url = settings.kind === 'syslog' ? tlsUrl : httpsUrl;
    return `${sinks}/${bodyOf(await stack.api('POST', sinks, { ...settings, url })).id}`;
  }

  async function load(seconds: number): Promise<number> {
    const endpoint = { url: server.url, headers: { authorization: `Bearer ${server.token}` } };
    const result = await drive(endpoint, ordersJob(5), { seconds, connections: CONNECTIONS });
    return round(result.good / result.seconds);
  }

  await load(SECONDS);
  const rounds = [];
  for (let count = 0; count < ROUNDS; count++) {
    const without = await load(SECONDS);
    const live = await addSink({ kind: 'splunk', from: new Date() });
    const loading = load(SECONDS);
    let worstLagMs = 0;
    for (let second = 0; second < SECONDS; second++) {
      await sleep(1000);
      worstLagMs = Math.max(worstLagMs, bodyOf(await stack.api('GET', live)).lagMs);
    }
    rounds.push({ 'calls/s, no sink': without, 'with a Splunk sink': await loading, 'worst lag ms': worstLagMs });
    await stack.api('DELETE', live);
  }
  console.table(rounds);

  const rates: Record<string, object> = {};
  for (const settings of [...KINDS.map((kind) => ({ kind })), { kind: 'splunk', format: 'ocsf' }]) {
    const path = await addSink(settings);
    let sink = bodyOf(await stack.api('GET', path));
    while (sink.lagEvents > 0) {
      if (sink.isFailing) throw new Error(sink.lastError);
      await sleep(200);
      sink = bodyOf(await stack.api('GET', path));
    }
    const seconds = (Date.parse(sink.lastDeliveredAt) - Date.parse(sink.createdAt)) / 1000;
    rates[Object.values(settings).join(', ')] = {
      events: sink.deliveredSeq,
      'events/s': round(sink.deliveredSeq / seconds),
    };
    await stack.api('DELETE', path);
  }
  console.table(rates);
}
