import type { Egress, EgressPolicy, endpointOf } from '@fusegate/platform/egress';
import { Fault } from '@fusegate/sdk/contracts';

/** Refuses a `url` that the guard would. One that merely does not resolve just now passes. */
export async function requireAllowedUrl(
  egress: Egress,
  policy: EgressPolicy,
  endpoint: ReturnType<typeof endpointOf>,
): Promise<void> {
  await egress.check(policy, endpoint).catch((error: unknown) => {
    if (!(error instanceof Fault)) throw error;
    if (error.code === 'egress_denied') throw new Fault('bad_request', `url: ${error.message}`);
  });
}
