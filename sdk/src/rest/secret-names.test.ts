import { expect, test } from 'vitest';
import { looksSecret } from './secret-names.ts';

test('names that look secret, in any spelling', () => {
  const names =
    'password passwordHash hashed_password PASSWORD password2 webhookSecret client_secret token accessToken APIKey api_key apikey X-API-Key privateKey secret_access_key credentials salt ssn cvv recovery_codes internalFlags Authorization';
  expect(names.split(' ').filter((name) => !looksSecret(name))).toEqual([]);
});

test('names that only resemble one', () => {
  const names =
    'id key hash author secretary shipping has_password token_type api_key_id passwordChangedAt next_page_token NextToken max_tokens publicKey';
  expect(names.split(' ').filter(looksSecret)).toEqual([]);
});
