export { createSandbox, type Sandbox } from './pool/sandbox.ts';
export type { Target } from './pool/tenant.ts';
