// Makes requests out of openapi.json, and a tenant that has one of everything that a route can name.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { addAnyAccount } from './account-provider.ts';
import { withTools } from './bundles.ts';
import { requestCallApproval } from './call-approvals.ts';
import { bodyOf, send, type Answer } from './http.ts';
import { listenOnLoopback } from './loopback.ts';
import { addPerson, connectAgent, PASSWORD } from './people.ts';
import type { Stack, TestServer } from './stack.ts';

interface Schema {
  type?: string | string[];
  format?: string;
  const?: unknown;
  enum?: unknown[];
  minimum?: number;
  minItems?: number;
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

export interface Operation {
  name: string;
  method: string;
  path: string;
  needs: string;
  summary?: string;
  operationId: string;
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  body?: Schema;
  responses: Record<string, { content?: object }>;
}

/** By the name of a parameter or field. Beside ids, it holds the values that a schema alone does not suggest. */
type Values = Record<string, string>;

export interface Settled {
  server: TestServer;
  ids: Values;
  /** Text that no other tenant should ever see. */
  marks: string[];
  credentialOf(kind: string, role: string): Promise<Record<string, string>>;
  /** The ids of the audit events that a principal caused. */
  changes(): Promise<string[]>;
  close(): Promise<void>;
}

/** These belong to the installation, not to a tenant. */
const GLOBAL_IDS = ['providerId', 'logId'];

export function listOperations(document: Answer['body']): Operation[] {
  return Object.keys(document.paths).flatMap((path) =>
    Object.keys(document.paths[path]).map((verb) => {
      const operation = document.paths[path][verb];
      const method = verb.toUpperCase();
      const body = operation.requestBody?.content['application/json'].schema;
      return { ...operation, name: `${method} ${path}`, method, path, needs: operation['x-needs'], body };
    }),
  );
}

/** `fromServerId` is a `serverId`. */
function lookUp(values: Values, name: string): string | undefined {
  const singular = name.toLowerCase().replace(/ids$/, 'id');
  return (
    values[name] ??
    Object.entries(values).find(([key]) => key.endsWith('Id') && singular.endsWith(key.toLowerCase()))?.[1]
  );
}

function branchesOf(schema: Schema): Schema[] {
  return (schema.anyOf ?? schema.oneOf)?.flatMap(branchesOf) ?? [schema];
}

/** The least that the schema accepts. */
function sampleOf(whole: Schema, name: string, values: Values): unknown {
  const [schema = whole] = branchesOf(whole);
  const { type, properties = {}, required = [], items = {} } = schema;
  if (schema.enum || 'const' in schema) return schema.const ?? schema.enum?.at(-1);
  if (type === 'object')
    return Object.fromEntries(required.map((key) => [key, sampleOf(properties[key] ?? {}, key, values)]));
  if (type === 'array') return Array.from({ length: schema.minItems ?? 0 }, () => sampleOf(items, name, values));
  if (type === 'integer' || type === 'number') return Math.max(schema.minimum ?? 1, 1);
  if (type === 'boolean') return false;
  if (schema.format === 'date-time') return new Date().toISOString();
  return lookUp(values, name) ?? (schema.format === 'uuid' ? randomUUID() : 'sample');
}

/** For each id that the schema has room for, at any depth, a sample that holds theirs there and ours elsewhere. */
function withEachId(whole: Schema, name: string, ours: Values, theirs: Values): [field: string, sample: unknown][] {
  return branchesOf(whole).flatMap((schema): [string, unknown][] => {
    if (schema.format === 'uuid') {
      if (name === 'cursor' || GLOBAL_IDS.includes(name)) return [];
      const id = lookUp(theirs, name);
      if (!id) throw new Error(`Give settleTenant an id for the field "${name}".`);
      return [[name, id]];
    }
    if (schema.items) return withEachId(schema.items, name, ours, theirs).map(([field, item]) => [field, [item]]);
    return Object.entries(schema.properties ?? {}).flatMap(([key, property]) =>
      withEachId(property, key, ours, theirs).map(([field, value]): [string, unknown] => [
        field,
        Object.assign({}, sampleOf(schema, name, ours), { [key]: value }),
      ]),
    );
  });
}

/** The path, with the query that it cannot do without. */
export function fill({ path, parameters = [] }: Operation, values: Values, query: Values = {}): string {
  const needed = parameters.filter((each) => each.in === 'query' && each.required);
  const search = new URLSearchParams({
    ...Object.fromEntries(needed.map(({ name, schema }) => [name, String(sampleOf(schema, name, values))])),
    ...query,
  });
  return `${path.replaceAll(/\{(\w+)\}/g, (_, name: string) => values[name] ?? randomUUID())}?${search.toString()}`;
}

interface IdCase {
  where: string;
  path: string;
  body: unknown;
  /** The tenant or server in the path is the caller's. */
  isOwnPlace: boolean;
}

/** Requests that are valid but for one id, or all of the path's, being theirs. */
export function idCases(operation: Operation, ours: Values, theirs: Values): IdCase[] {
  const { parameters = [], body: schema } = operation;
  const body = schema && sampleOf(schema, '', ours);
  const inPath = [...operation.path.matchAll(/\{(\w+Id)\}/g)].map(([, name = '']) => name);
  const own = { path: fill(operation, ours), body, isOwnPlace: true };
  const missing = inPath.find((name) => !theirs[name]);
  if (missing) throw new Error(`Give settleTenant an id for {${missing}}.`);
  return [
    ...(inPath.length > 0 ? [{ where: 'path', path: fill(operation, theirs), body, isOwnPlace: false }] : []),
    ...inPath
      .slice(1)
      .map((name) => ({ ...own, where: name, path: fill(operation, { ...ours, [name]: theirs[name] ?? '' }) })),
    ...parameters
      .filter((each) => each.in === 'query')
      .flatMap(({ name, schema: type }) => withEachId(type, name, ours, theirs))
      .map(([name, id]) => ({ ...own, where: `?${name}`, path: fill(operation, ours, { [name]: String(id) }) })),
    ...(schema ? withEachId(schema, '', ours, theirs) : []).map(([field, sample]) => ({
      ...own,
      where: `body ${field}`,
      body: sample,
    })),
  ];
}

/** Creates one thing in each collection of a tenant that has no id in `ids` yet. */
async function createTheRest(stack: Stack, operations: Operation[], ids: Values): Promise<void> {
  for (const { path, needs } of operations) {
    const [, collection, name] = /^(\/api\/v1\/(?:tenants|servers)\/\{\w+\}.*)\/\{(\w+Id)\}/.exec(path) ?? [];
    const create = operations.find((each) => each.name === `POST ${collection}`);
    if (!name || ids[name] || !create || needs === 'operator') continue;
    const body = create.body && sampleOf(create.body, '', ids);
    ids[name] = bodyOf(await send('POST', stack.url + fill(create, ids), { token: stack.operatorToken, body })).id;
  }
}

export async function settleTenant(stack: Stack, operations: Operation[], mark: string): Promise<Settled> {
  const listener = createServer((_request, response) => response.end('{}'));
  const url = `http://127.0.0.1:${await listenOnLoopback(listener)}/${mark}`;
  const post = async (path: string, body: object): Promise<Answer['body']> =>
    bodyOf(await stack.api('POST', path, body));
  const tool = (name: string): string =>
    `f.query('${name}').describe('${mark}').handle(async () => console.log('${mark}'))`;

  const tenantId = await stack.createTenant(mark);
  const server = await stack.deploy(withTools(tool('first')), { tenantId, secrets: { [mark]: 'a value' } });
  const at = `/servers/${server.id}`;
  const { activeDeploymentId } = bodyOf(await stack.api('PATCH', at, { approval: 'all' }));
  bodyOf(await server.upload(withTools(tool('second'))));
  const person = await addPerson(stack, tenantId);
  const entry = await post(`${at}/access`, { personId: person.id, tools: ['*'] });
  await connectAgent(stack, person, server.url);
  bodyOf(await stack.api('PUT', `${at}/capture`, { minutes: 15 }));
  const ids: Values = {
    tenantId,
    logId: tenantId,
    serverId: server.id,
    tokenId: server.tokenId,
    deploymentId: activeDeploymentId,
    from: activeDeploymentId,
    fromServerId: (await stack.createServer(tenantId)).id,
    holdId: bodyOf(await stack.api('GET', `${at}/hold`)).hold.id,
    personId: person.id,
    entryId: entry.id,
    connectionId: bodyOf(await person.api('GET', '/me/connections')).items[0].id,
    callId: (await server.rpc('tools/call', { name: 'first' })).headers.get('fusegate-call-id') ?? '',
    callApprovalId: await requestCallApproval(stack, server, 'first'),
    accountId: await addAnyAccount(stack, person, server.id),
    name: mark,
    email: `${mark}@example.com`,
    url,
    jwksUrl: url,
    hosts: 'example.com',
  };
  await createTheRest(stack, operations, ids);

  const credentials = new Map<string, Record<string, string>>();
  async function makeCredential(kind: string, role: string): Promise<Record<string, string>> {
    if (kind === 'person') {
      const { email } = await addPerson(stack, tenantId, role);
      const body = String(new URLSearchParams({ email, password: PASSWORD }));
      const headers = { origin: stack.url, 'content-type': 'application/x-www-form-urlencoded' };
      const answer = await send('POST', `${stack.url}/api/v1/auth/sign-in`, { body, headers });
      return {
        cookie: answer.headers
          .getSetCookie()
          .map((line) => line.split(';')[0])
          .join('; '),
      };
    }
    const known = { operator: stack.operatorToken, deploy: server.deployToken }[role];
    return {
      authorization: `Bearer ${known ?? (await post(`/tenants/${tenantId}/tokens`, { name: role, role })).token}`,
    };
  }
  return {
    server,
    ids,
    marks: [mark, ...Object.entries(ids).flatMap(([name, id]) => (name.endsWith('Id') ? [id] : []))],
    async credentialOf(kind, role) {
      const credential = credentials.get(kind + role) ?? (await makeCredential(kind, role));
      credentials.set(kind + role, credential);
      return credential;
    },
    changes: async () =>
      (await stack.events(tenantId))
        .filter(({ principal }) => principal && principal.kind !== 'operator')
        .map(({ id }) => id),
    close: () => listener[Symbol.asyncDispose](),
  };
}
