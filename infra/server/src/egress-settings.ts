import { readFileSync } from 'node:fs';
import { parseCidrs, parseProxy, splitCertificates, type DialSettings } from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';

export type EgressSettings = DialSettings;

export const EGRESS_VARIABLES = {
  FUSEGATE_EGRESS_ALLOW_PRIVATE: z.string().default(''),
  FUSEGATE_EGRESS_CA_FILE: z.string().optional(),
  FUSEGATE_EGRESS_PROXY_BY_NAME: z.stringbool('must be true or false').default(false),
  HTTPS_PROXY: z.string().optional(),
  https_proxy: z.string().optional(),
  NO_PROXY: z.string().optional(),
  no_proxy: z.string().optional(),
};

type Variables = z.output<z.ZodObject<typeof EGRESS_VARIABLES>> & { DATABASE_URL?: string; REDIS_URL?: string };

function addressOf(storeUrl: string | undefined, defaultPort: number): { host: string; port: number }[] {
  if (!storeUrl) return [];
  const { hostname, port, searchParams } = new URL(storeUrl);
  const host = searchParams.get('host') ?? (decodeURIComponent(hostname) || 'localhost');
  return [{ host, port: Number(searchParams.get('port') ?? port) || defaultPort }];
}

function readCertificates(path: string): string[] {
  try {
    return splitCertificates(readFileSync(path, 'utf8'));
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : '';
    throw new Fault('bad_setting', `FUSEGATE_EGRESS_CA_FILE must name a file of PEM certificates: ${reason}.`);
  }
}

export function toEgressSettings(env: Variables): EgressSettings {
  const { FUSEGATE_EGRESS_CA_FILE: caFile, FUSEGATE_EGRESS_PROXY_BY_NAME: takesNames } = env;
  const url = env.HTTPS_PROXY ?? env.https_proxy;
  return {
    allowPrivate: parseCidrs(env.FUSEGATE_EGRESS_ALLOW_PRIVATE),
    neverDial: [...addressOf(env.DATABASE_URL, 5432), ...addressOf(env.REDIS_URL, 6379)],
    ca: caFile ? readCertificates(caFile) : undefined,
    proxy: url ? parseProxy({ url, noProxy: env.NO_PROXY ?? env.no_proxy ?? '', takesNames }) : undefined,
  };
}
