// A 2025 client's log level and resource subscriptions, which later requests on any node must honour.
import { unavailable, type Admit, type Limit, type Shelf } from '@fusegate/platform';
import { LOG_SEVERITIES } from '@fusegate/sdk/contracts';
import { explainRefusal } from '../policy/limits.ts';
import type { Visit } from '../visit.ts';
import { invalidParams, uriSchema } from './asks.ts';
import { replyWithFailure, replyWithFault, type Reply } from './errors.ts';
import type { McpRequest } from './parse.ts';
import { replyWithResult } from './results.ts';
import { clientKey } from './session.ts';

export const PREFERENCE_METHODS = ['logging/setLevel', 'resources/subscribe', 'resources/unsubscribe'];
export const MAX_SUBSCRIPTIONS = 100;
/** Session ids are free to make up, and principals to a tenant, so these bound what either can make us keep. */
const CHANGES = { limit: 20_000, windowMs: 86_400_000 };
const TENANT_SUBSCRIPTIONS: Limit = { scope: 'tenant', id: 'subscriptions', limit: 100_000, windowMs: 86_400_000 };

type Severity = (typeof LOG_SEVERITIES)[number];

export interface PreferenceDeps {
  shelf: Shelf;
  admit: Admit;
}

export function toSeverity(level: unknown): Severity | undefined {
  return LOG_SEVERITIES.find((severity) => severity === level);
}

export async function readPreferences(
  shelf: Shelf,
  { agent, server, session }: Visit,
): Promise<{ level: Severity; uris: string[] }> {
  const { level, ...rest } = await shelf.read(server.tenantId, clientKey(agent, session));
  return { level: toSeverity(level) ?? 'info', uris: Object.keys(rest).map((field) => field.slice('uri '.length)) };
}

async function change({ shelf, admit }: PreferenceDeps, visit: Visit, request: McpRequest): Promise<Reply> {
  const { agent, server, session } = visit;
  const { tenantId } = server;
  const { id, method, params } = request;
  let field: [string, string | undefined];
  if (method === 'logging/setLevel') {
    const level = toSeverity(params.level);
    if (!level) return replyWithFailure(id, invalidParams(`"level" must be one of ${LOG_SEVERITIES.join(', ')}.`));
    field = ['level', level];
  } else {
    const { data: uri } = uriSchema.safeParse(params.uri);
    if (uri === undefined)
      return replyWithFailure(id, invalidParams(`${method} takes "uri", of at most 2048 characters.`));
    field = [`uri ${uri}`, method === 'resources/subscribe' ? '' : undefined];
    if (field[1] === '' && (await readPreferences(shelf, visit)).uris.length >= MAX_SUBSCRIPTIONS) {
      return replyWithFailure(
        id,
        invalidParams(`A client may have ${MAX_SUBSCRIPTIONS} subscriptions. End one first.`),
      );
    }
  }
  const limits: Limit[] = [{ scope: 'principal', id: `preferences:${agent.principal.id}`, ...CHANGES }];
  if (method === 'resources/subscribe') limits.push(TENANT_SUBSCRIPTIONS);
  const refusal = await admit(`${tenantId} ${method} ${agent.principal.id}`, { tenantId, limits });
  if (refusal) return replyWithFault(id, explainRefusal(refusal));
  await shelf.write(tenantId, clientKey(agent, session), field);
  return replyWithResult(request, server, {});
}

export function changePreference(deps: PreferenceDeps, visit: Visit, request: McpRequest): Promise<Reply> {
  return change(deps, visit, request).catch((error: unknown) =>
    replyWithFault(request.id, unavailable('The gateway cannot keep this setting just now.', error)),
  );
}
