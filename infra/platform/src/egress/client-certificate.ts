import type { ClientCertificate } from '@fusegate/prisma';
import { CLIENT_KEY_NAME, type Keyring } from '../keys/keyring.ts';
import type { EgressPolicy } from './policy.ts';

export function readClientCertificate(keyring: Keyring, row: ClientCertificate): EgressPolicy['certificate'] {
  const key = keyring.decrypt({ ...row, name: CLIENT_KEY_NAME }, row.ciphertext);
  return { id: row.id, hosts: row.hosts, cert: row.chain, key };
}
