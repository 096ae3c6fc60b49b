import cookies from '@fastify/cookie';
import { faultHeaders, toFault } from '@fusegate/platform';
import { Fault, FAULT_STATUS } from '@fusegate/sdk/contracts';
import type { FastifyInstance } from 'fastify';
import { hasZodFastifySchemaValidationErrors, serializerCompiler, validatorCompiler } from 'fastify-type-provider-zod';
import * as z from 'zod';
import { guardRoutes } from './access/guard.ts';
import { addAuditRoutes } from './api/audit.ts';
import { addDeploymentRoutes } from './api/deployments.ts';
import { addHealthRoute } from './api/health.ts';
import { acceptJson } from './api/json-body.ts';
import { addKillSwitchRoutes } from './api/kill-switches.ts';
import { describeApi } from './api/openapi.ts';
import { addPolicyRoutes } from './api/policy.ts';
import { addSecretRoutes } from './api/secrets.ts';
import { addServerRoutes } from './api/servers.ts';
import type { Api } from './api/shapes.ts';
import { addTenantRoutes } from './api/tenants.ts';
import { addTokenRoutes } from './api/tokens.ts';
import { addCallApprovalRoutes } from './approvals/routes.ts';
import { addDeployRoutes } from './deploy/routes.ts';
import type { Deps } from './deps.ts';
import { addLogRoutes } from './logs/routes.ts';
import { addOAuthRoutes } from './oauth/routes.ts';
import { PAGES_PATH } from './pages/urls.ts';
import { addPeoplePages, addPeopleRoutes } from './people/routes.ts';
import { sweepWhileOpen } from './people/sweep.ts';
import { addSinkRoutes } from './sinks/api/routes.ts';
import { addVirtualRoutes } from './virtual/routes.ts';

function explainInvalid(error: unknown): Fault | undefined {
  if (!hasZodFastifySchemaValidationErrors(error)) return undefined;
  const problems = error.validation.slice(0, 5).map(({ instancePath, message }) => {
    const field = instancePath.slice(1).replaceAll('/', '.') || error.validationContext;
    return `${field}: ${message?.slice(0, 200)}`;
  });
  return new Fault('bad_request', problems.join('; '));
}

/** The admin API, the CLI's routes, sign-in and the OAuth server, as a Fastify plugin. */
export async function controlPlane(app: FastifyInstance, deps: Deps): Promise<void> {
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.setErrorHandler((error, _request, reply) => {
    const fault = explainInvalid(error) ?? toFault(error, deps.log);
    const { code, message } = fault;
    return reply.code(FAULT_STATUS[code]).headers(faultHeaders(fault)).send({ code, message });
  });

  acceptJson(app);
  app.addHook('onRequest', async (_request, reply) => {
    reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
  });

  await describeApi(app, deps);
  await app.register(cookies);
  guardRoutes(app, deps);
  sweepWhileOpen(app, deps);
  await app.register((pages) => addPeoplePages(pages, deps), { prefix: PAGES_PATH });
  await addOAuthRoutes(app, deps);
  addDeployRoutes(app.withTypeProvider(), deps);
  await app.register(
    async (api: Api) => {
      addTenantRoutes(api, deps);
      addServerRoutes(api, deps);
      addVirtualRoutes(api, deps);
      addTokenRoutes(api, deps);
      addSecretRoutes(api, deps);
      addDeploymentRoutes(api, deps);
      addPolicyRoutes(api, deps);
      addCallApprovalRoutes(api, deps);
      addLogRoutes(api, deps);
      addHealthRoute(api, deps);
      addKillSwitchRoutes(api, deps);
      addAuditRoutes(api, deps);
      addPeopleRoutes(api, deps);
      addSinkRoutes(api, deps);
      api.get('/openapi.json', {
        config: { needs: 'nothing' },
        schema: { summary: 'This document', response: { 200: z.unknown() } },
        handler: () => app.swagger(),
      });
    },
    { prefix: '/api/v1' },
  );
}
