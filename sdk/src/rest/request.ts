// Turns a tool's validated input into a request. Whatever the input holds, the request stays on its operation's path,
// and carries the context's tenant and the server's credentials, not ones of the agent's choosing.
import { isRecord } from '../values.ts';
import { encodeBody, type EncodedBody } from './body.ts';
import type { ApiBody, ApiOperation } from './operation.ts';
import { leavesItsPlace } from './path.ts';
import { foldName } from './secret-names.ts';
import type { Proof } from './security.ts';
import { escapeUrl, toPairs, toValue, unsendable } from './styles.ts';
import { requireTenant, type TenantContext } from './tenant.ts';

export interface ApiRequest {
  method: string;
  /** With its query. */
  path: string;
  headers: Record<string, string>;
  body?: EncodedBody['content'];
}

interface Given {
  input: object;
  ctx: TenantContext;
  proofs: Proof[];
}

/** Backends read a key such as `tenant_id[ne]`, `order.tenantId` or `tenant_id__in` as a path through that field. */
function namesField(key: string, field: string): boolean {
  const folded = foldName(field);
  return [key, ...key.split(/[[\].:]|__/)].some((part) => foldName(part) === folded);
}

/** Free-form objects pass validation with any key, and an exploded one turns its keys into parameters. */
export function refuseTenantKeys(value: unknown, tenantField: string): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, inner] of Object.entries(value)) {
    if (namesField(key, tenantField)) throw unsendable(key, 'is set by the server. Leave it out.');
    refuseTenantKeys(inner, tenantField);
  }
}

function withTenant(value: unknown, [key = '', ...rest]: string[], tenant: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => withTenant(item, [key, ...rest], tenant));
  if (!isRecord(value)) return value;
  if (rest.length === 0) return { ...value, [key]: tenant };
  return Object.hasOwn(value, key) ? { ...value, [key]: withTenant(value[key], rest, tenant) } : value;
}

function fillPath(template: string, values: Map<string, string>): string {
  return template.replace(/[^/]+/g, (segment) => {
    const filled = segment.replace(/\{([^{}]+)\}/g, (_, name: string) => values.get(name) ?? '');
    if (leavesItsPlace(filled)) {
      throw unsendable(segment, 'cannot be empty, "." or "..", nor lead through one of those.');
    }
    return filled;
  });
}

function fillBody(body: ApiBody, fields: Map<string, unknown>, ctx: TenantContext): EncodedBody | undefined {
  let value = body.input === undefined ? Object.fromEntries(fields) : fields.get(body.input);
  for (const path of body.tenantAt ?? []) value = withTenant(value ?? {}, path, requireTenant(ctx));
  return value === undefined ? undefined : encodeBody(body, value);
}

export function buildRequest(operation: ApiOperation, { input, ctx, proofs }: Given): ApiRequest {
  const unused = new Map<string, unknown>(Object.entries(input));
  const segments = new Map<string, string>();
  const headers: Record<string, string> = { accept: operation.accept ?? 'application/json' };
  const pairs = { query: new Array<string>(), cookie: new Array<string>() };
  const reserved = proofs.map(({ name }) => `${escapeUrl(name)}=`);

  for (const parameter of operation.parameters ?? []) {
    const { name, input: key = name } = parameter;
    const value = parameter.tenant ? requireTenant(ctx) : unused.get(key);
    unused.delete(key);
    if (value === undefined || value === null) continue;
    if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw unsendable(key, 'is too large to be exact.');
    if (parameter.in === 'path') {
      segments.set(name, toValue(name, value, { ...parameter, escape: escapeUrl }));
    } else if (parameter.in === 'header') {
      const text = toValue(name, value, parameter);
      if (/[^\t -~]/.test(text)) throw unsendable(key, 'goes in a header, which takes one line of ASCII.');
      headers[name.toLowerCase()] = text;
    } else {
      for (const pair of toPairs(name, value, parameter)) {
        if (reserved.some((start) => pair.startsWith(start))) throw unsendable(key, 'cannot hold a credential.');
        pairs[parameter.in].push(pair);
      }
    }
  }
  for (const { in: place, name, value } of proofs) {
    if (place === 'header') headers[name.toLowerCase()] = value;
    else pairs[place].push(`${escapeUrl(name)}=${place === 'query' ? escapeUrl(value) : value}`);
  }
  if (pairs.cookie.length > 0) headers.cookie = pairs.cookie.join('; ');

  const body = operation.body && fillBody(operation.body, unused, ctx);
  if (body?.mediaType) headers['content-type'] = body.mediaType;
  const path = fillPath(operation.path, segments);
  const query = pairs.query.length > 0 ? (path.includes('?') ? '&' : '?') + pairs.query.join('&') : '';
  return { method: operation.method, path: path + query, headers, body: body?.content };
}
