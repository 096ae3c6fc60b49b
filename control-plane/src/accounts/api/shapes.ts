import { hostPatternSchema } from '@fusegate/platform/egress';
import * as z from 'zod';
import { secretBodySchema } from '../../api/sealing.ts';
import { httpUrlSchema, nameSchema, timeSchema } from '../../api/shapes.ts';
import { personSchema } from '../../people/api/shapes.ts';

/** The flow sets these itself, or could not keep its guarantees under them. */
const OWN_PARAMETER =
  /^(?:client_.*|code_.*|response_.*|redirect_uri|state|nonce|scope|resource|request|request_uri)$/i;

export const endpointSchema = z
  .string()
  .trim()
  .pipe(httpUrlSchema)
  .refine((url) => !/#|^[^/]*\/\/[^/]*@/.test(url), 'must hold no credentials and no fragment');
export const scopesSchema = z
  .array(z.string().regex(/^[!#-[\]-~]{1,500}$/, 'must be one scope, without spaces'))
  .max(100);
export const clientTextSchema = z
  .string()
  .trim()
  .regex(/^[ -~]{1,2000}$/, 'must be 1 to 2,000 printable ASCII characters');

export const providerBodySchema = z
  .strictObject({
    name: nameSchema.describe('What people know the provider as'),
    issuer: endpointSchema.describe('Its endpoints are discovered, unless they are given too'),
    authorizationUrl: endpointSchema,
    tokenUrl: endpointSchema,
    revocationUrl: endpointSchema,
    clientId: clientTextSchema.describe('Left out, Fusegate registers itself with the provider'),
    clientSecret: clientTextSchema
      .nullable()
      .describe('Write-only. Null for a public client. It can be left out while only the name changes'),
    clientAuthentication: z.enum(['post', 'basic']),
    scopes: scopesSchema,
    resource: endpointSchema.nullable().describe("By default, a remote server's own URL"),
    parameters: z
      .record(z.string().regex(/^[\w.-]{1,100}$/), z.string().regex(/^[ -~]{0,500}$/))
      .refine((given) => Object.keys(given).length <= 20, 'must be at most 20')
      .refine((given) => !Object.keys(given).some((name) => OWN_PARAMETER.test(name)), "must not replace OAuth's own")
      .describe('Added to the authorization request'),
    credential: z
      .string()
      .regex(/^[A-Za-z]\w{0,99}$/, "must be a credential's name")
      .describe('Hosted only: the credential that an account fills'),
    hosts: z.array(hostPatternSchema).min(1).max(50).describe('Hosted only: where the token may go'),
    header: secretBodySchema.shape.header.describe('Hosted only: the header it goes in. By default, Authorization'),
  })
  .partial()
  .required({ name: true });

export type ProviderBody = z.infer<typeof providerBodySchema>;

export const providerSchema = z.object({
  name: z.string(),
  issuer: z.string().optional(),
  isDiscovered: z.boolean().describe('Whether the issuer named the endpoints'),
  authorizationUrl: z.string(),
  tokenUrl: z.string(),
  revocationUrl: z.string().optional(),
  clientId: z.string(),
  hasSecret: z.boolean(),
  clientAuthentication: z.enum(['post', 'basic']),
  scopes: z.array(z.string()),
  resource: z.string().optional(),
  parameters: z.record(z.string(), z.string()),
  credential: z.string().optional(),
  hosts: z.array(z.string()),
  header: z.string().optional(),
  createdAt: timeSchema,
});

export const setupSchema = z.object({
  redirectUri: z.string().describe('To register with the provider'),
  connectUrl: z.string().nullable().describe('Where the person who is asking connects their own account'),
  provider: providerSchema.nullable(),
});

export const accountSchema = z.object({
  id: z.uuid(),
  person: personSchema.pick({ id: true, name: true, email: true }),
  server: z.object({ id: z.uuid(), name: z.string(), tenantId: z.uuid() }),
  providerName: z.string(),
  scopes: z.array(z.string()),
  refreshedAt: timeSchema.nullable(),
  createdAt: timeSchema,
});
