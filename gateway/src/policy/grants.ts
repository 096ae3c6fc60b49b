import { compilePatterns } from '@fusegate/platform';
import type { Offer } from '../catalog.ts';

/** Whether a principal may see and use a tool, prompt or resource. */
export type Grant = (offer: Pick<Offer, 'id' | 'name' | 'verb'>) => boolean;

/** No list of patterns means everything; an empty one, nothing. */
export function compileGrant({ patterns, readOnly }: { patterns: string[] | null; readOnly: boolean }): Grant {
  const matches = patterns && compilePatterns(patterns);
  return (offer) => (!readOnly || offer.verb === 'query') && (!matches || matches(offer));
}
