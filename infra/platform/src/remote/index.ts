export { Errand } from './errand.ts';
export { Session, type Upstream } from './session.ts';
export { openAddress, REFRESH_JOB, sealAddress, secretsOf, type Address } from './stored.ts';
export { withhold } from './withhold.ts';
export { survey, type Survey } from './survey.ts';
