export { Errand } from './errand.ts';
export { Session, type Upstream } from './session.ts';
export { openAddress, REFRESH_JOB, sealAddress, type Address } from './stored.ts';
export { secretsOf } from './secrets.ts';
export { Shares, type Owner } from './shares.ts';
export { withhold } from './withhold.ts';
export { survey, type Survey } from './survey.ts';
