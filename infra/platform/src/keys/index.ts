export { prefixOf, reseal } from './ciphertext.ts';
export { keyringOf, keyringOver, type KeysInUse } from './keyring.ts';
export { deriveKeys, keyIdOf, type MasterKey } from './master-key.ts';
