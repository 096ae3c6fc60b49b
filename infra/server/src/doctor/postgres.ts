// Only reads, and migrates nothing, so any table may be missing.
import { keyIdOf } from '@fusegate/platform/keys';
import { openPostgres, readSchemaLevels } from '@fusegate/prisma/inspect';
import type { Pool } from 'pg';
import type { Config } from '../config.ts';
import type { FormerKey, KeyState } from '../keys/state.ts';
import { attempt, checkClock, type Finding } from './finding.ts';
import { checkKeys, checkSchema } from './installation.ts';

const subject = 'PostgreSQL';
const OLDEST_VERSION = 15;
/** What "off" risks. Every other value of each waits for the local disk. */
const RISKS = {
  fsync: 'a power cut can corrupt the database',
  synchronous_commit: 'a crash loses changes and audit events that were acknowledged',
  full_page_writes: 'a power cut can corrupt the database, unless its storage never tears a page',
};

/** As our own sessions get them, so a setting for this user or database counts. */
export function judgeSettings(settings: Record<string, string | undefined>): Finding[] {
  const findings = Object.entries(RISKS).flatMap(([name, risk]): Finding[] => {
    if (settings[name] === undefined) {
      return [
        {
          level: 'warn',
          subject,
          text: `It does not show ${name}. Ask its provider whether that is on; if not, ${risk}.`,
        },
      ];
    }
    // ZFS and some managed services make full page writes needless, which we cannot see.
    const level = name === 'full_page_writes' ? 'warn' : 'fail';
    return settings[name] === 'off' ? [{ level, subject, text: `${name} is off: ${risk}. Set "${name} = on".` }] : [];
  });
  if (Number(settings.server_version_num) < OLDEST_VERSION * 10_000) {
    findings.push({ level: 'fail', subject, text: `It is too old. Upgrade it to version ${OLDEST_VERSION} or later.` });
  }
  if (settings.transaction_read_only === 'on') {
    findings.push({ level: 'fail', subject, text: 'It takes no writes. Point DATABASE_URL at the primary.' });
  }
  return findings.length > 0 ? findings : [{ level: 'ok', subject, text: `${Object.keys(RISKS).join(', ')} are on.` }];
}

async function checkSettings(pool: Pool): Promise<Finding[]> {
  const { rows } = await pool.query<{ name: string; setting: string }>('SELECT name, setting FROM pg_settings');
  return judgeSettings(Object.fromEntries(rows.map(({ name, setting }) => [name, setting])));
}

async function checkRights(pool: Pool): Promise<Finding[]> {
  const { rows } = await pool.query<{ tables: boolean; roles: boolean }>(
    `SELECT has_schema_privilege('public', 'CREATE') AS tables, rolsuper OR rolcreaterole AS roles FROM pg_roles WHERE rolname = current_user`,
  );
  if (!rows[0]?.tables)
    return [
      {
        level: 'fail',
        subject,
        text: 'The user in DATABASE_URL cannot create tables. Make it the owner of the database.',
      },
    ];
  if (rows[0].roles) return [{ level: 'ok', subject, text: 'The user may create the tables and the tenant role.' }];
  const text =
    'The user in DATABASE_URL cannot create the tenant role. Give it CREATEROLE, or run the statements that the first start prints.';
  return [{ level: 'warn', subject, text }];
}

/** Asked as the tenant role itself, which ends with the statement. */
async function checkRowSecurity(pool: Pool): Promise<Finding[]> {
  const { rows } = await pool.query<{ name: string; isBound: boolean }>(
    `SELECT relname AS name, row_security_active(pg_class.oid) AS "isBound"
     FROM (SELECT public.enter_tenant(gen_random_uuid()) OFFSET 0) AS entered, LATERAL (
       SELECT oid, relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND entered IS NOT NULL
       AND (relname = 'tenants' OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'tenant_id'))
     ) AS pg_class ORDER BY 1`,
  );
  const open = rows.filter(({ isBound }) => !isBound).map(({ name }) => name);
  if (open.length === 0)
    return [{ level: 'ok', subject, text: `Row-level security binds all ${rows.length} tenant tables.` }];
  const text = `Row-level security does not bind ${open.join(', ')}. Run ALTER TABLE … ENABLE ROW LEVEL SECURITY; the tenant role must own no table, and be NOSUPERUSER NOBYPASSRLS.`;
  return [{ level: 'fail', subject, text }];
}

async function readKeyState(pool: Pool): Promise<KeyState | undefined> {
  const [installation] = (await pool.query<{ key_check: string }>('SELECT key_check FROM public.installation')).rows;
  const { rows: former } = await pool.query<FormerKey>(
    `SELECT id, replaced_at AS "replacedAt", reencrypted_at AS "reencryptedAt", retired_at AS "retiredAt"
     FROM public.former_master_keys ORDER BY replaced_at DESC`,
  );
  return installation && { currentId: keyIdOf(installation.key_check), former };
}

export function checkPostgres(url: string, config: Config, distDir: string): Promise<Finding[]> {
  return attempt(subject, async () => {
    const store = await openPostgres(url, () => {});
    const { pool } = store;
    const readClock = async (): Promise<number> =>
      Number((await pool.query('SELECT clock_timestamp() AS at')).rows[0].at);
    try {
      const levels = await readSchemaLevels(pool);
      const isEmpty = levels.level === 0;
      return [
        ...(await attempt(subject, () => checkSettings(pool))),
        ...(await attempt(subject, () => (isEmpty ? checkRights(pool) : checkRowSecurity(pool)))),
        ...(await checkSchema(levels, distDir)),
        ...(await attempt('Master key', async () => checkKeys(isEmpty ? undefined : await readKeyState(pool), config))),
        await checkClock(subject, readClock),
      ];
    } finally {
      await store.close();
    }
  });
}
