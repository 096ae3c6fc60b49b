import { resolve } from 'node:path';
import type { DatabaseOptions } from '@fusegate/prisma';
import { WALL_SETTINGS, type WallSetting } from '@fusegate/sandbox';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import type { DrainSettings } from './drain.ts';
import { EGRESS_VARIABLES, toEgressSettings, type EgressSettings } from './egress-settings.ts';
import { readOpenTelemetrySettings, type OpenTelemetrySettings } from './open-telemetry.ts';

const ROLES = ['gateway', 'control-plane', 'jobs'] as const;
const PORT_PROBLEM = 'must be a port number from 0 to 65535';
const WAIT_PROBLEM = 'must be a number of milliseconds from 0 to 3600000';
const KEY_PROBLEM = 'must be 32 bytes in base64; "openssl rand -base64 32" makes one';

export const masterKeySchema = z
  .base64(KEY_PROBLEM)
  .transform((text) => Buffer.from(text, 'base64'))
  .refine((key) => key.length === 32, KEY_PROBLEM);

const listSchema = z.string().transform((list) =>
  list
    .split(',')
    .map((item) => item.trim().toLowerCase())
    .filter(Boolean),
);

const waitSchema = z
  .string()
  .regex(/^\d+$/, WAIT_PROBLEM)
  .transform(Number)
  .pipe(z.number().max(3_600_000, WAIT_PROBLEM));

const originSchema = z
  .url({ protocol: /^https?$/, error: 'must list origins, such as https://app.example.com' })
  .transform((url) => new URL(url).origin);

const envSchema = z.object({
  FUSEGATE_HOST: z.string().default('127.0.0.1'),
  FUSEGATE_PORT: z
    .string()
    .regex(/^\d+$/, PORT_PROBLEM)
    .transform(Number)
    .pipe(z.number().max(65_535, PORT_PROBLEM))
    .default(8787),
  FUSEGATE_PUBLIC_URL: z
    .url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' })
    .regex(/^[^?#@]*$/, 'must have no user, query or fragment')
    .transform((url) => url.replace(/\/+$/, ''))
    .optional(),
  FUSEGATE_DATA_DIR: z.string().default('.fusegate'),
  DATABASE_URL: z.url({ protocol: /^postgres(ql)?$/, error: 'must be a postgresql:// URL' }).optional(),
  REDIS_URL: z.url({ protocol: /^rediss?$/, error: 'must be a redis:// or rediss:// URL' }).optional(),
  FUSEGATE_MASTER_KEY: masterKeySchema.optional(),
  FUSEGATE_PREVIOUS_MASTER_KEY: masterKeySchema.optional(),
  FUSEGATE_ADMIN_TOKEN: z
    .string()
    .regex(/^[!-~]{32,}$/, 'must be 32 or more ASCII characters, with no spaces')
    .optional(),
  FUSEGATE_ROLES: listSchema
    .pipe(z.array(z.enum(ROLES, `must list only ${ROLES.join(', ')}`)).min(1, 'must list a role'))
    .default([...ROLES]),
  ...EGRESS_VARIABLES,
  FUSEGATE_ALLOWED_ORIGINS: listSchema.pipe(z.array(originSchema)).default([]),
  FUSEGATE_TRUSTED_PROXIES: listSchema
    .pipe(z.array(z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], 'must list IP addresses or CIDRs')))
    .default([]),
  FUSEGATE_WALL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(WALL_SETTINGS, `must be one of ${WALL_SETTINGS.join(', ')}`))
    .optional(),
  FUSEGATE_DRAIN_DELAY_MS: waitSchema.optional(),
  FUSEGATE_DRAIN_TIMEOUT_MS: waitSchema.default(60_000),
  FUSEGATE_LOG_LEVEL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['debug', 'info', 'warn', 'error'], 'must be debug, info, warn or error'))
    .default('info'),
});

export interface Config {
  host: string;
  port: number;
  publicUrl: string | undefined;
  dataDir: string;
  /** Absent in embedded mode. */
  stores: { databaseUrl: string; redisUrl: string } | undefined;
  masterKey: Buffer | undefined;
  previousMasterKey: Buffer | undefined;
  operatorToken: string | undefined;
  roles: (typeof ROLES)[number][];
  egress: EgressSettings;
  allowedOrigins: string[];
  trustedProxies: string[];
  wall: WallSetting | undefined;
  drain: DrainSettings;
  logLevel: string;
  openTelemetry: OpenTelemetrySettings | undefined;
}

export function databaseOf({ stores, dataDir }: Config): DatabaseOptions['source'] {
  return stores ? { url: stores.databaseUrl } : { dataDir };
}

function badSetting(message: string): Fault {
  return new Fault('bad_setting', `${message}.`);
}

/** A blank variable counts as unset. No message repeats a value, which may be a secret. */
export function readConfig(env: NodeJS.ProcessEnv): Config {
  const trimmed = Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]);
  const { data, error } = envSchema.safeParse(Object.fromEntries(trimmed));
  if (!data) throw badSetting(`${String(error.issues[0]?.path[0])} ${error.issues[0]?.message}`);

  const { DATABASE_URL: databaseUrl, REDIS_URL: redisUrl, FUSEGATE_ROLES: roles } = data;
  const stores = databaseUrl && redisUrl ? { databaseUrl, redisUrl } : undefined;
  if (stores) {
    if (!data.FUSEGATE_MASTER_KEY)
      throw badSetting(`FUSEGATE_MASTER_KEY is required in production mode, and ${KEY_PROBLEM}`);
    if (!data.FUSEGATE_ADMIN_TOKEN && roles.includes('control-plane')) {
      throw badSetting('FUSEGATE_ADMIN_TOKEN is required in production mode; "openssl rand -hex 32" makes one');
    }
  } else if (databaseUrl || redisUrl) {
    const [set, unset] = databaseUrl ? ['DATABASE_URL', 'REDIS_URL'] : ['REDIS_URL', 'DATABASE_URL'];
    throw badSetting(`${set} is set but ${unset} is not. Set both for production mode, or neither for embedded mode`);
  } else if (!ROLES.every((role) => roles.includes(role))) {
    throw badSetting('FUSEGATE_ROLES can leave out a role only in production mode, where another node can run it');
  }

  return {
    host: data.FUSEGATE_HOST,
    port: data.FUSEGATE_PORT,
    publicUrl: data.FUSEGATE_PUBLIC_URL,
    dataDir: resolve(data.FUSEGATE_DATA_DIR),
    stores,
    masterKey: data.FUSEGATE_MASTER_KEY,
    previousMasterKey: data.FUSEGATE_PREVIOUS_MASTER_KEY,
    operatorToken: data.FUSEGATE_ADMIN_TOKEN,
    roles,
    egress: toEgressSettings(data),
    allowedOrigins: data.FUSEGATE_ALLOWED_ORIGINS,
    trustedProxies: data.FUSEGATE_TRUSTED_PROXIES,
    wall: data.FUSEGATE_WALL,
    drain: {
      delayMs: data.FUSEGATE_DRAIN_DELAY_MS ?? (stores ? 10_000 : 0),
      timeoutMs: data.FUSEGATE_DRAIN_TIMEOUT_MS,
    },
    logLevel: data.FUSEGATE_LOG_LEVEL,
    openTelemetry: readOpenTelemetrySettings(env),
  };
}
