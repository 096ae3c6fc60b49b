/** The runner deploys the connector twice, with this changed. */
export const REVISION = 1;
