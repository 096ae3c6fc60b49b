export type { ConnectorOutput, SandboxObserver, SandboxStats } from './pool/observer.ts';
export { createSandbox, type Sandbox, type SandboxOptions } from './pool/sandbox.ts';
export type { CallListener, CallServices, Target } from './pool/target.ts';
export { parseResult } from './protocol/results.ts';
export { applyUploadClaims } from './published/claims.ts';
export { probeWall } from './pool/wall.ts';
export { chooseWalls, WALL_SETTINGS, type WallSetting } from './pool/walls.ts';
