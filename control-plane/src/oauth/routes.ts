// The library is reached only through the routes named here.
import { faultHeaders, toFault } from '@fusegate/platform';
import { FAULT_STATUS } from '@fusegate/sdk/contracts';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Provider } from 'oidc-provider';
import { requireOwnOrigin } from '../access/origin.ts';
import type { Deps } from '../deps.ts';
import { addFormPage, answerErrorsAsPages, OPEN, servePages } from '../pages/routes.ts';
import { pageUrl } from '../pages/urls.ts';
import { countAttempt, sourceOf } from '../people/attempts.ts';
import { findSignedIn } from '../people/sessions.ts';
import { consentPage } from './consent-page.ts';
import { createProvider, METADATA_PATH, ROUTES } from './provider.ts';

/** Requests from one address in a quarter of an hour. A cloud client's users all share a few addresses. */
const LIMITS = { registration: 200, device_authorization: 200, authorization: 1000, token: 20_000, revocation: 1000 };
const MAX_DEVICE_CODE_TRIES = 20;

type Handler = (request: FastifyRequest, reply: FastifyReply) => Promise<void>;

function limit(deps: Deps, endpoint: keyof typeof LIMITS): Handler {
  return (request) => countAttempt(deps, `${endpoint} from ${sourceOf(request)}`, LIMITS[endpoint]);
}

/** The library reads each body itself, up to 56 KiB. */
function leaveBodiesUnread(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _body, done) => done(null));
}

/** These take no cookie, so a client on any origin may call them. */
function addClientRoutes(app: FastifyInstance, deps: Deps, handler: Handler): void {
  leaveBodiesUnread(app);
  app.addHook('onRequest', async (_request, reply) => void reply.raw.setHeader('access-control-allow-origin', '*'));
  app.setErrorHandler((error, _request, reply) => {
    const fault = toFault(error, deps.log);
    const status = FAULT_STATUS[fault.code];
    const body = {
      error: status < 429 ? 'invalid_request' : 'temporarily_unavailable',
      error_description: fault.message,
    };
    return reply.code(status).headers(faultHeaders(fault)).send(body);
  });
  const allowPreflight: Handler = async (_request, reply) =>
    reply.code(204).header('access-control-allow-headers', 'authorization, content-type, mcp-protocol-version').send();

  app.get(METADATA_PATH, OPEN, handler).options(METADATA_PATH, OPEN, allowPreflight);
  for (const endpoint of ['registration', 'device_authorization', 'token', 'revocation'] as const) {
    app.post(ROUTES[endpoint], { ...OPEN, onRequest: limit(deps, endpoint) }, handler);
    app.options(ROUTES[endpoint], OPEN, allowPreflight);
  }
}

function addBrowserRoutes(app: FastifyInstance, deps: Deps, handler: Handler): void {
  leaveBodiesUnread(app);
  answerErrorsAsPages(app, deps);
  // A device's code is short, so only someone who has signed in may try one, and not many.
  async function guardDevicePage(request: FastifyRequest, reply: FastifyReply): Promise<unknown> {
    requireOwnOrigin(deps, request);
    const signedIn = await findSignedIn(deps, request);
    if (!signedIn) return reply.redirect(pageUrl(deps, 'sign-in', { next: request.url }), 303);
    if (request.method === 'POST')
      await countAttempt(deps, `device code of ${signedIn.person.id}`, MAX_DEVICE_CODE_TRIES);
    return undefined;
  }
  const limited = { ...OPEN, onRequest: limit(deps, 'authorization') };
  app.get(ROUTES.authorization, limited, handler);
  app.get(`${ROUTES.authorization}/:uid`, limited, handler);
  app.route({
    ...limited,
    method: ['GET', 'POST'],
    url: ROUTES.code_verification,
    preHandler: guardDevicePage,
    handler,
  });
  app.get(`${ROUTES.code_verification}/:uid`, limited, handler);
}

export async function addOAuthRoutes(app: FastifyInstance, deps: Deps): Promise<void> {
  let provider: Promise<Provider> | undefined;
  const getProvider = (): Promise<Provider> => (provider ??= createProvider(deps));
  const handOver: Handler = async (request, reply) => {
    const serve = (await getProvider()).callback();
    reply.hijack();
    await serve(request.raw, reply.raw);
  };
  await app.register(async (scope) => addClientRoutes(scope, deps, handOver));
  await app.register(async (scope) => addBrowserRoutes(scope, deps, handOver));
  await app.register(async (scope) => {
    await servePages(scope, deps);
    addFormPage(scope, deps, '/oauth/consent/:uid', consentPage(deps, getProvider));
  });
}
