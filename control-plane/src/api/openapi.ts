// Completes each route's description from what the guard reads, so that the document cannot disagree with it.
import { STATUS_CODES } from 'node:http';
import swagger, { type SwaggerTransform } from '@fastify/swagger';
import { FAULT_STATUS } from '@fusegate/sdk/contracts';
import type { FastifyInstance } from 'fastify';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import type { Deps } from '../deps.ts';
import { describeCookie } from '../people/cookies.ts';

const DESCRIPTION = `Each operation's \`x-needs\` names who may use it: a role or any higher one (\`user\`, \`viewer\`, \
\`developer\`, \`admin\`, \`owner\`), the \`operator\`, a \`deployer\` (a developer, or the server's deploy token), a \
\`person\` who has signed in, a person in a \`browser\`, \`any-token\`, or \`nothing\`.`;

const ERRORS = {
  400: 'The path, query or body is not valid. The message names the field.',
  401: 'There is no credential, it has ended, or the tenant asks for a new sign-in.',
  403: 'The caller lacks the permission, the tenant is suspended, or a cookie came from another origin.',
  404: "There is no such thing, or it is another tenant's.",
  409: 'The change does not fit the present state, or would pass a quota.',
  413: 'The body is too large.',
  415: 'The body is not `application/json`.',
  503: 'A store is not answering. Try again after `Retry-After`.',
  default: 'Any other failure, such as a bundle that does not start (422) or too many attempts (429).',
};

const FAULT = {
  $id: 'Fault',
  type: 'object',
  required: ['code', 'message'],
  properties: {
    code: { type: 'string', enum: Object.keys(FAULT_STATUS), description: 'Stable: branch on this' },
    message: { type: 'string', description: 'For a person to read' },
  },
};

/** Such as `postServersByServerIdRollback`. */
function nameOperation(method: string, url: string): string {
  const words =
    url
      .replace('/api/v1', '')
      .replaceAll(':', 'by/')
      .match(/[a-z\d]+/gi) ?? [];
  return method.toLowerCase() + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('');
}

const describeRoute: SwaggerTransform = (input) => {
  const { schema, url } = jsonSchemaTransform(input);
  const { config, method } = input.route;
  const isGuarded = config?.needs !== 'nothing';
  const isWrite = method !== 'GET';
  const applies: Record<string, unknown> = {
    400: isWrite || schema.params || schema.querystring,
    401: isGuarded,
    403: isGuarded,
    404: schema.params,
    409: isWrite,
    413: schema.body,
    415: schema.body,
    503: true,
    default: true,
  };
  const errors = Object.entries(ERRORS)
    .filter(([status]) => applies[status])
    .map(([status, description]) => [status, { description, $ref: 'Fault#' }]);
  const own = Object.entries(schema.response ?? {}).map(([status, answer]) => [
    status,
    { description: STATUS_CODES[status], ...answer },
  ]);
  const response = Object.fromEntries([...errors, ...own]);
  const added = {
    operationId: nameOperation(String(method), url),
    'x-needs': config?.needs,
    ...(!isGuarded && { security: [] }),
  };
  return { url, schema: { ...schema, ...added, response } };
};

/** Must come before the routes. */
export async function describeApi(app: FastifyInstance, deps: Deps): Promise<void> {
  app.addSchema(FAULT);
  await app.register(swagger, {
    transform: describeRoute,
    refResolver: { buildLocalReference: () => FAULT.$id },
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Fusegate admin API', version: '1', description: DESCRIPTION },
      servers: [{ url: deps.publicUrl }],
      components: {
        securitySchemes: {
          token: { type: 'http', scheme: 'bearer' },
          session: { type: 'apiKey', in: 'cookie', name: describeCookie(deps, 'session').name },
        },
      },
      security: [{ token: [] }, { session: [] }],
    },
  });
}
