// People for tests, without a browser: a cookie jar that submits the pages' forms, and an OAuth client to go with it.
import { hash, randomBytes, randomUUID } from 'node:crypto';
import { bodyOf, send, type Answer } from './http.ts';
import type { Stack } from './stack.ts';

export const PASSWORD = 'correct horse battery';
export const REDIRECT_URI = 'http://127.0.0.1:1/callback';

/** `url` is the page that the redirects ended on, or the first one that leads off the stack. */
export type Visited = Answer & { url: string };

export interface Visitor {
  open(url: string): Promise<Visited>;
  submit(url: string, fields: Record<string, string>): Promise<Visited>;
  /** A request under `/api/v1`, as the dashboard makes it. */
  api(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<Answer>;
  signIn(email: string, password?: string): Promise<Visited>;
}

export interface TestPerson extends Visitor {
  id: string;
  email: string;
}

/** `route` may send each request to another node. */
export function createVisitor(stack: Stack, route = (url: string): string => url): Visitor {
  const jar = new Map<string, string>();
  async function request(method: string, url: string, body?: unknown, more?: object): Promise<Answer> {
    const cookie = [...jar].map((pair) => pair.join('=')).join('; ');
    const answer = await send(method, route(url), {
      body,
      headers: { cookie, origin: stack.url, accept: 'text/html', ...more },
    });
    for (const line of answer.headers.getSetCookie()) {
      const [, name = '', value = ''] = /^(.*?)=([^;]*)/.exec(line) ?? [];
      if (value) jar.set(name, value);
      else jar.delete(name);
    }
    return answer;
  }
  async function follow(url: string, answer: Answer): Promise<Visited> {
    const location = answer.headers.has('location') && URL.parse(answer.headers.get('location') ?? '', url)?.href;
    if (!location) return { ...answer, url };
    return location.startsWith(`${stack.url}/`) ? visitor.open(location) : { ...answer, url: location };
  }
  const asForm = { 'content-type': 'application/x-www-form-urlencoded' };
  const visitor: Visitor = {
    open: async (url) => follow(url, await request('GET', url)),
    submit: async (url, fields) => follow(url, await request('POST', url, String(new URLSearchParams(fields)), asForm)),
    api: (method, path, body, headers) => request(method, `${stack.url}/api/v1${path}`, body, headers),
    signIn: (email, password = PASSWORD) => visitor.submit(`${stack.url}/api/v1/auth/sign-in`, { email, password }),
  };
  return visitor;
}

/** A new member, invited by the operator and signed in. */
export async function addPerson(stack: Stack, tenantId: string, role = 'user'): Promise<TestPerson> {
  const email = `${role}-${randomUUID().slice(0, 8)}@example.com`;
  const { url } = bodyOf(await stack.api('POST', `/tenants/${tenantId}/invitations`, { email, role }));
  const visitor = createVisitor(stack);
  await visitor.submit(url, { name: `Test ${role}`, password: PASSWORD });
  return { ...visitor, email, id: bodyOf(await visitor.api('GET', '/me')).id };
}

export function postForm(url: string, fields: Record<string, string>): Promise<Answer> {
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  return send('POST', url, { body: String(new URLSearchParams(fields)), headers });
}

/** The start of an authorization request, by default as the CLI's client. `verifier` redeems its code. */
export function authorizeUrl(stack: Stack, params: Record<string, string>): { url: string; verifier: string } {
  const verifier = randomBytes(32).toString('base64url');
  const query = new URLSearchParams({
    client_id: 'mcpfusion',
    redirect_uri: REDIRECT_URI,
    response_type: 'code',
    code_challenge: hash('sha256', verifier, 'base64url'),
    code_challenge_method: 'S256',
    ...params,
  });
  return { url: `${stack.url}/oauth/authorize?${query.toString()}`, verifier };
}

/** Consents, and gives the fields of the token request that would follow. */
export async function consent(
  stack: Stack,
  person: Visitor & { id: string },
  params: Record<string, string>,
): Promise<Record<string, string>> {
  const { url, verifier } = authorizeUrl(stack, params);
  const page = await person.open(url);
  const back = await person.submit(page.url, { decision: 'allow', person: person.id });
  const code = new URL(back.url).searchParams.get('code');
  if (!code) throw new Error(`No code came of ${page.url}: ${back.text.split('<main>')[1] ?? back.url}`);
  const { client_id = 'mcpfusion', redirect_uri = REDIRECT_URI } = params;
  return { grant_type: 'authorization_code', code, code_verifier: verifier, client_id, redirect_uri };
}

/** The tokens of an agent that `person` has connected to the server at `resource`. */
export async function connectAgent(
  stack: Stack,
  person: Visitor & { id: string },
  resource: string,
): Promise<{ access_token: string; refresh_token: string }> {
  return bodyOf(await postForm(`${stack.url}/oauth/token`, await consent(stack, person, { resource })));
}
