import type { Manifest } from '../contracts/manifest.ts';
import { createMasker, maskStrings } from '../contracts/mask.ts';

/** The variables that have been read as credentials. */
const namesRead = new Set<string>();

export function readEnvironment(name: string): string | undefined {
  const value = globalThis.process?.env[name];
  if (value !== undefined) namesRead.add(name);
  return value;
}

/**
 * Gives a function that takes credentials out of whatever goes to a client. As on the platform, one is sensitive
 * unless it is declared otherwise.
 */
export function createSecretFilter({ credentials }: Manifest): <Value>(value: Value) => Value {
  for (const name of Object.keys(credentials)) namesRead.add(name);
  let known: string[] = [];
  let mask = createMasker(known);
  return <Value>(value: Value): Value => {
    if (namesRead.size === 0) return value;
    // Read anew, since a program may load or rotate its environment after it starts.
    const secrets = [...namesRead].flatMap(
      (name) => (credentials[name]?.sensitive !== false && readEnvironment(name)) || [],
    );
    if (secrets.length === 0) return value;
    if (secrets.some((secret, index) => secret !== known[index])) mask = createMasker((known = secrets));
    // Masking keeps a value's shape.
    return maskStrings(JSON.parse(JSON.stringify(value)), mask) as Value;
  };
}
