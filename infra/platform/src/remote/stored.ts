// What the control plane and the gateway agree on about a remote server's row.
import type { Remote } from '@fusegate/prisma';
import * as z from 'zod';
import type { Keyring } from '../keys/keyring.ts';

/** Its key is a server's id. */
export const REFRESH_JOB = 'refresh-remote';

/** No secret can have this name. */
const NAME = 'remote address';

const addressSchema = z.object({ url: z.string(), headers: z.record(z.string(), z.string()) });

/** Encrypted as one, so that the headers can never be paired with another URL. Their names are in lower case. */
export type Address = z.infer<typeof addressSchema>;

type Place = Pick<Remote, 'tenantId' | 'serverId'>;

export function sealAddress(keyring: Keyring, { tenantId, serverId }: Place, address: Address): Remote['ciphertext'] {
  return keyring.encrypt({ tenantId, serverId, name: NAME }, JSON.stringify(address));
}

export function openAddress(keyring: Keyring, row: Remote): Address {
  return addressSchema.parse(JSON.parse(keyring.decrypt({ ...row, name: NAME }, row.ciphertext)));
}
