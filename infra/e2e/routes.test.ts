// Walks every operation of openapi.json, so a new route is covered by being described.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bodyOf } from './http.ts';
import { fill, idCases, listOperations, settleTenant, type Operation, type Settled } from './openapi.ts';
import { startStack, type Stack } from './stack.ts';

const ROLES = ['user', 'viewer', 'developer', 'admin', 'owner'];
const NEEDS = [...ROLES, 'nothing', 'any-token', 'person', 'browser', 'deployer', 'operator'];

let stack: Stack;
let operations: Operation[];
let ours: Settled;
let theirs: Settled;

beforeAll(async () => {
  stack = await startStack({ env: { FUSEGATE_EGRESS_ALLOW_PRIVATE: '127.0.0.1/32' } });
  operations = listOperations(bodyOf(await stack.api('GET', '/openapi.json')));
  ours = await settleTenant(stack, operations, 'ours');
  theirs = await settleTenant(stack, operations, 'secretive');
}, 120_000);
afterAll(async () => {
  await Promise.all([ours, theirs].map((tenant) => tenant?.close()));
  await stack.close();
});

const names = (where: (operation: Operation) => unknown) => operations.filter(where).map(({ name }) => name);
const isTenants = ({ path, needs }: Operation) =>
  needs !== 'operator' && /^(\/api\/v1)?\/(tenants|servers|tokens)\/\{/.test(path);

async function ask({ method }: Operation, path: string, headers: Record<string, string>, body?: string) {
  const response = await fetch(stack.url + path, {
    method,
    headers: { origin: stack.url, ...(body && { 'content-type': 'application/json' }), ...headers },
    body,
  });
  const isEndless = response.headers.get('content-type')?.includes('event-stream');
  const text = isEndless ? await response.body?.cancel().then(() => '') : await response.text();
  return { status: response.status, text: text ?? '' };
}

/** The guard runs before a body is read, so a write with a broken body shows its verdict and changes nothing. */
function knock(operation: Operation, headers: Record<string, string>, ids = ours.ids) {
  return ask(operation, fill(operation, ids), headers, operation.method === 'GET' ? undefined : '{');
}

test('every route says who may use it, what it does, and how it answers and fails', () => {
  expect(operations.length).toBeGreaterThan(90);
  expect(names(({ needs }) => !NEEDS.includes(needs))).toEqual([]);
  expect(names(({ summary }) => !summary)).toEqual([]);
  expect(
    names(({ responses }) => !responses[204] && !(responses[200] ?? responses[201] ?? responses[202])?.content),
  ).toEqual([]);
  expect(names(({ responses }) => !responses.default?.content)).toEqual([]);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
});

test('few routes are open, a viewer only reads, and what spans tenants is for the operator', () => {
  const isPublic = /^\/api\/v1\/(openapi\.json$|audit\/key$|auth\/)/;
  expect(names(({ needs, path }) => needs === 'nothing' && !isPublic.test(path))).toEqual([]);
  expect(
    names(({ needs, method }) => method !== 'GET' && ['any-token', 'user', 'viewer'].includes(needs)).sort(),
  ).toEqual(['DELETE /api/v1/tenants/{tenantId}/members/{personId}', 'POST /api/v1/servers/{serverId}/playground']);
  // A role is held within one tenant, so the path must say which.
  expect(names((operation) => [...ROLES, 'deployer'].includes(operation.needs) && !isTenants(operation))).toEqual([]);
});

test('without a credential, or with an agent token, only the open routes answer', async () => {
  const wrong = [];
  for (const operation of operations) {
    for (const headers of [{}, { authorization: `Bearer ${ours.server.token}` }]) {
      const { status } = await knock(operation, headers);
      if ((status === 401) === (operation.needs === 'nothing')) wrong.push(`${operation.name}: ${status}`);
    }
  }
  expect(wrong).toEqual([]);
});

function admits(needs: string, kind: string, role: string): boolean {
  if (['nothing', 'any-token'].includes(needs)) return true;
  if (['person', 'browser'].includes(needs)) return kind === 'person';
  if (role === 'operator' || needs === 'operator') return role === 'operator';
  if (role === 'deploy') return needs === 'deployer';
  return ROLES.indexOf(role) >= ROLES.indexOf(needs === 'deployer' ? 'developer' : needs);
}

test.for([
  ...ROLES.map((role) => ['person', role]),
  ...[...ROLES.slice(1), 'deploy', 'operator'].map((role) => ['token', role]),
])(
  'a %s with the role %s gets past the routes that admit it, and no other',
  { timeout: 60_000 },
  async ([kind, role]) => {
    const headers = await ours.credentialOf(kind, role);
    const wrong = [];
    for (const operation of operations) {
      const { status, text } = await knock(operation, headers);
      const isAdmitted = admits(operation.needs, kind, role);
      // These two take any credential, and then answer only the kinds that they have something for.
      const mayRefuse = !isAdmitted || operation.needs === 'any-token';
      const isRight = status === 403 ? mayRefuse : isAdmitted && status !== 401 && status < 500;
      if (!isRight || !operation.responses[status]) wrong.push(`${operation.name}: ${status} ${text.slice(0, 200)}`);
    }
    expect(wrong).toEqual([]);
  },
);

test('a cookie does nothing for a page of another origin', async () => {
  const headers = { ...(await ours.credentialOf('person', 'owner')), origin: 'http://127.0.0.1:1' };
  const wrong = [];
  for (const operation of operations.filter(({ method, needs }) => method !== 'GET' && needs !== 'nothing')) {
    const { status } = await knock(operation, headers);
    if (status !== 403) wrong.push(`${operation.name}: ${status}`);
  }
  expect(wrong).toEqual([]);
});

test.for(['person', 'token'])(
  "to an owner's %s, another tenant's id in a path, query or body is of nothing",
  { timeout: 60_000 },
  async (kind) => {
    const headers = await ours.credentialOf(kind, 'owner');
    const before = await theirs.changes();
    const wrong = [];
    let tried = 0;
    for (const operation of operations.filter((each) => isTenants(each) || each.needs === 'person')) {
      if (!admits(operation.needs, kind, 'owner')) continue;
      for (const { where, path, body, isOwnPlace } of idCases(operation, ours.ids, theirs.ids)) {
        const { status, text } = await ask(operation, path, headers, body && JSON.stringify(body));
        // A search within one's own tenant may find nothing instead.
        const isEmpty = isOwnPlace && operation.method === 'GET' && status === 200;
        const told = theirs.marks.filter((mark) => text.includes(mark) && !path.includes(mark));
        if (!(status === 404 || isEmpty) || told.length > 0)
          wrong.push(`${operation.name}, ${where}: ${status} ${text.slice(0, 200)}`);
        tried++;
      }
    }
    expect(wrong).toEqual([]);
    expect(tried).toBeGreaterThan(80);
    expect(await theirs.changes()).toEqual(before);
  },
);

test("those ids are real: their own tenant's owner can read what they name", async () => {
  const headers = await theirs.credentialOf('token', 'owner');
  const wrong = [];
  for (const operation of operations.filter((each) => isTenants(each) && each.method === 'GET')) {
    const { status, text } = await knock(operation, headers, theirs.ids);
    // The test gives no server a certificate.
    if (status !== 200 && !operation.path.endsWith('/client-certificate'))
      wrong.push(`${operation.name}: ${status} ${text}`);
  }
  expect(wrong).toEqual([]);
});
