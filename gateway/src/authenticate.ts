// Turns a credential into an agent of one server: an agent token, an OAuth token, or a JWT of the tenant's issuer.
// Whether that agent may use a given tool is for its grant to say.
import { Fault } from '@fusegate/sdk/contracts';
import type { Agent, Pass } from './auth/agent.ts';
import type { Directory } from './directory/directory.ts';

export type Credential = { address: string } & (
  { place: 'header'; token: string | undefined; serverId: string } | { place: 'url'; token: string }
);

interface AuthenticateDeps {
  directory: Directory;
  now: () => number;
}

function refuse(message: string): Fault {
  return new Fault('unauthenticated', message);
}

/** Another server's token, and a server that does not exist, look exactly like a wrong token. */
function wrongToken(): Fault {
  return refuse('This is not a token of this server. Sign in again, or ask its admin for one.');
}

function serverIdOf(credential: Credential): string | undefined {
  return credential.place === 'header' ? credential.serverId.toLowerCase() : undefined;
}

function findFlaw(pass: Pass, serverId: string | undefined, nowMs: number): Fault | undefined {
  if (serverId !== undefined && pass.agent.serverId !== serverId) return wrongToken();
  if (pass.endsAtMs <= nowMs)
    return refuse("This token is revoked or expired. Sign in again, or ask the server's admin for a new one.");
  if (serverId === undefined && !pass.inUrl) {
    return refuse('This token was not made for use in a URL. Send it as "Authorization: Bearer <token>".');
  }
  if (!pass.isListed)
    return new Fault('forbidden', "You are not on this server's access list. Ask its admin to add you.");
  return undefined;
}

/** The agent, if the credential is known and good. Otherwise `authenticate` finds it, or says why not. */
export function peekAgent({ directory: { passes }, now }: AuthenticateDeps, credential: Credential): Agent | undefined {
  const serverId = serverIdOf(credential);
  const pass = credential.token ? passes.peek(credential.token, serverId) : undefined;
  return pass && !findFlaw(pass, serverId, now()) ? pass.agent : undefined;
}

export async function authenticate(
  { directory: { passes }, now }: AuthenticateDeps,
  credential: Credential,
): Promise<Agent> {
  const { token, address } = credential;
  if (!token) throw refuse('Sign in, or send a token of this server as "Authorization: Bearer <token>".');
  const serverId = serverIdOf(credential);
  const pass = passes.peek(token, serverId) ?? (await passes.load(token, serverId, address));
  if (!pass) throw passes.countMiss(address) ?? wrongToken();
  const flaw = findFlaw(pass, serverId, now());
  if (flaw) throw flaw;
  return pass.agent;
}
