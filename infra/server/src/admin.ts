import { existsSync } from 'node:fs';
import { recoverOperator, replaceOperatorToken } from '@fusegate/control-plane';
import { digestToken, mintToken } from '@fusegate/platform';
import { openDatabase } from '@fusegate/prisma';
import { Fault } from '@fusegate/sdk/contracts';
import type { Config } from './config.ts';
import { openInstallation } from './installation.ts';
import { toLocalUrl } from './listen.ts';
import { describeOperatorToken, describeSetupLink } from './welcome.ts';

export interface ResetOptions {
  email?: string;
  token?: boolean;
}

/** Resolves with what to tell the operator. */
export async function reset(config: Config, distDir: string, { email, token }: ResetOptions): Promise<string> {
  const { stores, dataDir } = config;
  if (!stores && !existsSync(dataDir)) {
    throw new Fault(
      'bad_setting',
      `There is no ${dataDir}. Run this with the directory and settings of "fusegate start".`,
    );
  }
  if (token && (stores || config.operatorToken)) {
    throw new Fault('bad_setting', 'The operator token is FUSEGATE_ADMIN_TOKEN here. Change that, and restart.');
  }
  const source = stores ? { url: stores.databaseUrl } : { dataDir };
  const db = await openDatabase({ distDir, source, onError: console.error }).catch((error: unknown) => {
    const isInUse = error instanceof Fault && error.message.includes('in use');
    throw isInUse ? new Fault(error.code, `${error.message} Stop it, run this, and start it again.`) : error;
  });
  try {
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
  } finally {
    await db.close();
  }
}
