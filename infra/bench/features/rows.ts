// The rows that are driven under load.
import { NEVER_MET } from '../contenders.ts';
import { findOrders } from '../orders.ts';
import { readText, type Prose } from './work.ts';

export interface Row {
  /** A tool, its arguments and the text that it must answer with; or how many tools a list must hold. */
  ask: { tool: string; args: object; text: string } | { listed: number };
  /** Ours is the gateway, unless the connector serves itself. */
  target?: 'http' | 'session' | 'stdio';
  /** The file in `connectors/`, if not `features`. */
  connector?: string;
  isModern?: true;
  /** By default the quickest for the era: 1.32 for 2025, and 2.6 for 2026. */
  peer?: 'sdk-2' | 'none';
  hasJwt?: true;
  policy?: object;
  secrets?: Record<string, string>;
}

const { limit } = NEVER_MET;
const LIMITS = [
  { ...NEVER_MET, per: 'principal' },
  { ...NEVER_MET, tools: ['find_*'] },
  { limit, period: 'day' },
  { limit, period: 'month' },
  { concurrent: 1000 },
];
const DLP = [
  ...['keys', 'card', 'email', 'phone', 'ssn', 'iban'].map((detector) => ({ detector, action: 'redact' })),
  { name: 'staff', pattern: 'EMP-\\d{6}', action: 'block' },
];

const ordersText = (rows: number): string => JSON.stringify(findOrders('acme', rows), null, 2);

function orders(tool: string, rows: number): Row['ask'] {
  return { tool, args: { customer: 'acme', limit: rows }, text: ordersText(rows) };
}

function text(prose: Prose, chars: number): Row['ask'] {
  const redacted = readText(prose, chars).replaceAll('accounts@example.com', '[REDACTED:email]');
  return { tool: 'read_text', args: { prose, chars }, text: redacted };
}

export function listRows(backendUrl: string): Record<string, Row> {
  const small = orders('find_orders', 5);
  const sent = readText('ascii', 100_000);
  const fetched = (rows: number): Row['ask'] => ({
    tool: 'fetch_orders',
    args: { url: `${backendUrl}/${rows}` },
    text: ordersText(rows),
  });
  const secrets = { API_KEY: 'k7Qx2mVb9TzR4nWc', WEBHOOK_SECRET: 'p3Lf8sHd1YgJ6uEa' };
  return {
    'list of 5 tools': { ask: { listed: 5 } },
    'list of 500 tools': { ask: { listed: 500 } },
    'list of 500 tools, 2026': { ask: { listed: 500 }, isModern: true },
    'result of 100 B': { ask: text('ascii', 100) },
    'result of 100 B, 2026': { ask: text('ascii', 100), isModern: true },
    'result of 10 kB': { ask: text('ascii', 10_000) },
    'result of 10 kB, not ASCII': { ask: text('mixed', 7500) },
    'result of 100 kB, with secrets to mask': { ask: text('ascii', 100_000), secrets },
    'result of 1 MB': { ask: text('ascii', 1_000_000) },
    'result of 1 MB, not ASCII': { ask: text('mixed', 750_000) },
    'argument of 100 kB': { ask: { tool: 'count_text', args: { text: sent }, text: `${sent.length} characters` } },
    'tool that is not read-only': { ask: orders('place_orders', 5) },
    'destructive tool, one call at a time': { ask: orders('cancel_orders', 5), peer: 'none' },
    'Presenter, 100 rows': { ask: orders('present_orders', 100) },
    'Presenter, 10,000 rows': { ask: orders('present_orders', 10_000) },
    'Presenter on zod, 10,000 rows': { ask: orders('present_orders', 10_000), connector: 'with-zod' },
    'fetch of 5 rows': { ask: fetched(5) },
    'fetch of 2,000 rows': { ask: fetched(2000) },
    JWT: { ask: small, hasJwt: true },
    'JWT, every limit and DLP': { ask: small, hasJwt: true, policy: { limits: LIMITS, dlp: DLP } },
    'DLP redacting 100 kB': { ask: text('personal', 100_000), policy: { dlp: DLP }, peer: 'none' },
    'own HTTP, 2026': { ask: small, target: 'http', isModern: true },
    'own HTTP, 2025': { ask: small, target: 'http', peer: 'sdk-2' },
    'own HTTP, 2025 in a session': { ask: small, target: 'session' },
    'own stdio': { ask: small, target: 'stdio' },
    'own stdio, Presenter, 10,000 rows': { ask: orders('present_orders', 10_000), target: 'stdio' },
  };
}
