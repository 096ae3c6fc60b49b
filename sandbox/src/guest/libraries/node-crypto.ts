export { nodeCrypto as __nodeCrypto } from '../published/node-crypto.ts';
