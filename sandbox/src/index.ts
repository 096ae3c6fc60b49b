export { createSandbox, type Sandbox } from './pool/sandbox.ts';
export type { CallListener, CallServices, Target } from './pool/target.ts';
export { applyUploadClaims } from './published/claims.ts';
