import { randomBytes } from 'node:crypto';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { prefixOf, reseal } from './ciphertext.ts';
import { keyringOf } from './keyring.ts';
import { deriveKeys } from './master-key.ts';

const [old, fresh] = [deriveKeys(randomBytes(32)), deriveKeys(randomBytes(32))];
const place = { tenantId: 't', serverId: 's', name: 'KEY' };

test('a value that is encrypted anew opens in its own place under the new key, and nowhere else', async () => {
  const property = fc.asyncProperty(fc.string({ unit: 'grapheme' }), async (value) => {
    const before = keyringOf(old).encrypt(place, value);
    const after = reseal(before, old, fresh);
    expect(after).toHaveLength(before.length);
    expect(keyringOf(fresh).decrypt(place, after)).toBe(value);
    expect(keyringOf(fresh, [fresh, old]).decrypt(place, before)).toBe(value);
    expect(() => keyringOf(fresh).decrypt({ ...place, name: 'OTHER' }, after)).toThrow('another place');
    expect(() => keyringOf(fresh).decrypt(place, before)).toThrow('not encrypted under');
    // Not by its label only: the old key fails on the bytes themselves.
    const relabelled = Buffer.concat([prefixOf(old.id), after.subarray(9)]);
    expect(() => keyringOf(old).decrypt(place, relabelled)).toThrow('authenticate');
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test('no byte can be changed or cut, and a changed value is not carried to the new key', () => {
  const ciphertext = keyringOf(old).encrypt(place, 'value');
  for (const at of ciphertext.keys()) {
    for (const damaged of [ciphertext.with(at, ciphertext[at] ^ 1), ciphertext.subarray(0, at)]) {
      expect(() => keyringOf(old).decrypt(place, damaged)).toThrow(Error);
      expect(() => reseal(damaged, old, fresh)).toThrow(Error);
    }
  }
});

test('a value cannot be moved by giving it the binding of another place', () => {
  const other = { ...place, tenantId: 'u' };
  const header = keyringOf(old).encrypt(other, '').subarray(0, 41);
  const moved = Buffer.concat([header, keyringOf(old).encrypt(place, 'value').subarray(41)]);
  expect(() => keyringOf(old).decrypt(other, moved)).toThrow('authenticate');
});
