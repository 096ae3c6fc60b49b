import { randomBytes } from 'node:crypto';
import { createKeyring } from '@fusegate/platform';
import { expect, test } from 'vitest';
import { adviseOnCredentials, readCredentials } from './credentials.ts';

test('an error that names a missing credential gains the route that sets it, and no other error changes', () => {
  const keyring = createKeyring(randomBytes(32));
  const place = { tenantId: 't', serverId: 's', name: 'REGION' };
  const rows = [{ ...place, id: '1', seal: null, ciphertext: keyring.encrypt(place, 'eu') }];
  const credentials = { API_KEY: { required: true }, REGION: { required: true }, EXTRA: { required: false } };
  const { missing } = readCredentials(keyring, { serverId: 's', manifest: { credentials }, rows });
  const advise = (text) => adviseOnCredentials(text, missing);

  expect(advise('"API_KEY" is not set.')).toContain('PUT /api/v1/servers/s/secrets/API_KEY');
  expect(advise('REGION, EXTRA and OTHER_API_KEY')).toBe('REGION, EXTRA and OTHER_API_KEY');
});
