// Sorts a server's secrets by who may see them. A sealed value stays with the host, and its guest gets a placeholder.
import type { Keyring } from '@fusegate/platform';
import {
  parseConnectionString,
  placeholderOf,
  sealSchema,
  type DatabaseAddress,
  type EgressPolicy,
} from '@fusegate/platform/egress';
import type { Secret } from '@fusegate/prisma';
import type { Manifest } from '@fusegate/sdk/contracts';

export interface MissingCredential {
  name: string;
  advice: string;
}

interface Credentials {
  /** All that the isolate is given. */
  visible: Record<string, string>;
  /** The visible values to mask in results. */
  sensitive: string[];
  sealed: NonNullable<EgressPolicy['secrets']>;
  databases: Map<string, DatabaseAddress>;
  missing: MissingCredential[];
}

export function adviseToSet(serverId: string, name: string): string {
  return `The server's owner can set the secret ${name} with PUT /api/v1/servers/${serverId}/secrets/${name}.`;
}

export function readCredentials(
  keyring: Keyring,
  { serverId, manifest, rows }: { serverId: string; manifest: Manifest; rows: Secret[] },
): Credentials {
  const credentials: Credentials = { visible: {}, sensitive: [], sealed: [], databases: new Map(), missing: [] };
  const named = new Set<string>();
  for (const row of rows) {
    const value = keyring.decrypt(row, row.ciphertext);
    const seal = sealSchema.nullable().parse(row.seal);
    const placeholder = placeholderOf(row);
    credentials.visible[row.name] = seal ? placeholder : value;
    if (value.trim() !== '') named.add(row.name);
    if (seal?.header || seal?.query) credentials.sealed.push({ ...seal, placeholder, value });
    else if (seal) credentials.databases.set(row.name, parseConnectionString(value));
    else if (manifest.credentials[row.name]?.sensitive !== false) credentials.sensitive.push(value);
  }
  credentials.missing = Object.entries(manifest.credentials)
    .filter(([name, { required }]) => required && !named.has(name))
    .map(([name]) => ({ name, advice: adviseToSet(serverId, name) }));
  return credentials;
}

/** A connector knows which credential it lacked, and only the gateway knows where that is set. */
export function adviseOnCredentials(error: string, missing: MissingCredential[] = []): string {
  const words = new Set(error.slice(0, 4096).split(/\W+/));
  const advice = missing.filter((one) => words.has(one.name) && !error.includes(one.advice));
  return [error, ...advice.map((one) => one.advice)].join('\n');
}
