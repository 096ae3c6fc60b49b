import type { Limit } from '@fusegate/platform';
import type { Principal } from '@fusegate/sdk/contracts';
import { compileGrant, type Grant } from '../policy/grants.ts';

/** An authenticated caller of one server, as the call path needs it. */
export interface Agent {
  principal: Principal;
  serverId: string;
  /** `tenantId/serverId`, since a server is read as its tenant. */
  serverKey: string;
  /** Of an agent token. */
  tokenId?: string;
  /** Of the consent that an OAuth token came from. */
  connectionId?: string;
  /** Of the identity provider that vouched for that consent. */
  providerId?: string | null;
  mayCall: Grant;
  limits: Limit[];
}

/** What is known of a credential that is, or was, genuine. */
export interface Pass {
  agent: Agent;
  /** Past this it is refused. Zero once it is revoked. */
  endsAtMs: number;
  inUrl: boolean;
  /** False when the server's access list has nothing for its bearer. */
  isListed: boolean;
  /** The ids whose notices outdate it. */
  dependsOn: string[];
}

/** Whatever any one of the entries allows. */
export function compileEntries(entries: { tools: string[]; readOnly: boolean }[]): Grant {
  const grants = entries.map(({ tools, readOnly }) => compileGrant({ patterns: tools, readOnly }));
  return (offer) => grants.some((allows) => allows(offer));
}
