import type { Manifest } from '../contracts/manifest.ts';
import { createMasker, maskStrings } from '../contracts/mask.ts';
import { findHost } from '../server/host.ts';

/** Gives a function that takes the values of sensitive credentials out of whatever goes to a client. */
export function createSecretFilter({ credentials }: Manifest): <Value>(value: Value) => Value {
  const names = Object.keys(credentials).filter((name) => credentials[name]?.sensitive);
  let known: string[] = [];
  let mask = createMasker(known);
  return <Value>(value: Value): Value => {
    if (names.length === 0) return value;
    // Read anew, since a program may load or rotate its environment after it starts.
    const secrets = names.map((name) => findHost()?.secret(name) ?? '');
    if (secrets.some((secret, index) => secret !== known[index])) mask = createMasker((known = secrets));
    // Masking keeps a value's shape.
    return maskStrings(JSON.parse(JSON.stringify(value)), mask) as Value;
  };
}
