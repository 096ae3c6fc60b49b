import { existsSync } from 'node:fs';
import { recoverOperator, replaceOperatorToken } from '@fusegate/control-plane';
import { digestToken, mintToken } from '@fusegate/platform';
import { isInUse, openDatabase, type Database } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import { databaseOf, type Config } from './config.ts';
import { openInstallation } from './installation.ts';
import { toLocalUrl } from './listen.ts';
import { describeOperatorToken, describeSetupLink } from './welcome.ts';

export interface ResetOptions {
  email?: string;
  token?: boolean;
}

/** For a command that works on an installation which `fusegate start` has made. */
export async function openExisting(config: Config, distDir: string): Promise<Database & AsyncDisposable> {
  const { stores, dataDir } = config;
  if (!stores && !existsSync(dataDir)) {
    throw new Fault(
      'bad_setting',
      `There is no ${dataDir}. Run this with the directory and settings of "fusegate start".`,
    );
  }
  const db = await openDatabase({ distDir, source: databaseOf(config), onError: console.error });
  return { ...db, [Symbol.asyncDispose]: () => db.close() };
}

/** Resolves with what to tell the operator. */
export async function reset(config: Config, distDir: string, { email, token }: ResetOptions): Promise<string> {
  const { stores } = config;
  if (token && (stores || config.operatorToken)) {
    throw new Fault('bad_setting', 'The operator token is FUSEGATE_ADMIN_TOKEN here. Change that, and restart.');
  }
  await using db = await openExisting(config, distDir).catch((error: unknown) => {
    throw isInUse(error) ? new Fault(error.code, `${error.message} Stop it, run this, and start it again.`) : error;
  });
  await openInstallation(db, config);
  if (token) {
    const fresh = mintToken('operator');
    await replaceOperatorToken({ db }, digestToken(fresh));
    return describeOperatorToken(fresh);
  }
  const publicUrl = config.publicUrl ?? toLocalUrl(config.host, config.port);
  const recovered = await recoverOperator({ db, publicUrl, now: Date.now }, email);
  if (!recovered.email) return describeSetupLink(recovered.link);
  return `${recovered.email} is signed out, and has no password or second factor now.
Set a password with this link${stores ? '' : ' once Fusegate runs again'}. It works once, within an hour:
  ${recovered.link}\n`;
}
