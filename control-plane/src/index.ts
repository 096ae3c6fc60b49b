export { startSealer } from './audit/sealer.ts';
export { startAuditUpkeep } from './audit/upkeep.ts';
export { createDemo, type Demo } from './demo.ts';
export { pruneLogs } from './logs/prune.ts';
export { controlPlane } from './plugin.ts';
export { createSetupLink } from './people/accounts.ts';
export { recoverOperator, replaceOperatorToken } from './recovery.ts';
export { startSinks } from './sinks/dispatch.ts';
export { readSinkLags } from './sinks/lag.ts';
