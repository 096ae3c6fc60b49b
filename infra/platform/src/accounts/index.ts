export { openClient, readTokens, reasonOf, resourceOf, revokeTokens } from './client.ts';
export { connectUrlOf } from './link.ts';
export { findListingToken } from './listing.ts';
export { encryptClientSecret, readProvider, type Provider, type ProviderTerms } from './provider.ts';
export { recordMishap, refreshAccount, type RefreshDeps } from './refresh.ts';
export { announceEnd, decryptTokens, encryptTokens, hasExpired, isDue, noticeOf, type Tokens } from './tokens.ts';
