// What full policy costs, and how soon a withdrawal of access reaches another node.
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { bodyOf } from '../e2e/http.ts';
import { startBackend } from '../e2e/loopback.ts';
import { modernRequest, openStream } from '../e2e/streams.ts';
import { NEVER_MET, ORDERS, startFusegate, type Contender, type Fusegate } from './contenders.ts';
import { alternate, ordersJob, round } from './measure.ts';

const WITHDRAWALS = 30;

async function withFullPolicy(plain: Fusegate, jwksUrl: string, key: CryptoKey): Promise<Contender> {
  const { stack } = plain;
  const { tenantId } = plain.server;
  const { id, url } = await stack.deploy(ORDERS, { tenantId });
  const api = async (...request: Parameters<typeof stack.api>): Promise<{ id: string }> =>
    bodyOf(await stack.api(...request));
  const issuer = await api('POST', `/tenants/${tenantId}/issuers`, { issuer: jwksUrl, jwksUrl });
  await api('POST', `/servers/${id}/access`, { issuerId: issuer.id, tools: ['*'] });
  await api('PATCH', `/servers/${id}`, { rateLimit: NEVER_MET });
  const { limit } = NEVER_MET;
  await api('PUT', `/servers/${id}/policy`, {
    limits: [
      { ...NEVER_MET, per: 'principal' },
      { ...NEVER_MET, tools: ['find_*'] },
      { limit, period: 'day' },
      { limit, period: 'month' },
      { concurrent: 1000 },
    ],
    dlp: [
      ...['keys', 'card', 'email', 'phone', 'ssn', 'iban'].map((detector) => ({ detector, action: 'redact' })),
      { name: 'staff', pattern: 'EMP-\\d{6}', action: 'block' },
    ],
  });
  const jwt = await new SignJWT({ iss: jwksUrl, sub: 'bench', aud: url })
    .setProtectedHeader({ alg: 'ES256' })
    .setExpirationTime('1h')
    .sign(key);
  return { ...plain, name: 'a JWT, every limit and DLP', url, headers: { authorization: `Bearer ${jwt}` } };
}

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
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  await using issuer = await startBackend(async () => ({ keys: [await exportJWK(publicKey)] }));
  await using plain = await startFusegate('production');
  const results = await alternate([plain, await withFullPolicy(plain, issuer.url, privateKey)], ordersJob(5));
  const base = results.get(plain)?.perSecond ?? NaN;
  console.table(
    Object.fromEntries(
      [...results].map(([{ name }, { perSecond }]) => [
        name,
        { 'calls/s': round(perSecond), share: round(perSecond / base, 2) },
      ]),
    ),
  );
  console.table(await timeWithdrawals(plain));
}
