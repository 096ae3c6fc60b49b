import { digestToken, isLive, looksLikeToken } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import type { Agent } from './directory/agents.ts';
import type { Directory } from './directory/directory.ts';

export type Credential = { address: string } & (
  { place: 'header'; token: string | undefined; serverId: string } | { place: 'url'; token: string }
);

function refuse(message: string): Fault {
  return new Fault('unauthenticated', message);
}

export async function authenticate(
  { directory, now }: { directory: Directory; now: () => number },
  credential: Credential,
): Promise<Agent> {
  const { token } = credential;
  if (!token) throw refuse('Send an agent token of this server as "Authorization: Bearer <token>".');
  const digest = looksLikeToken(token) ? digestToken(token) : undefined;
  const agent = digest ? (directory.agents.peek(digest) ?? (await directory.agents.load(digest))) : undefined;
  // Another server's token, and a server that does not exist, look exactly like a wrong token.
  if (!agent || (credential.place === 'header' && agent.serverId !== credential.serverId.toLowerCase())) {
    throw refuse('This is not an agent token of this server. Ask its admin for one.');
  }
  if (!isLive(agent, now())) throw refuse("This token is revoked or expired. Ask the server's admin for a new one.");
  if (credential.place === 'url' && !agent.inUrl) {
    throw refuse('This token was not made for use in a URL. Send it as "Authorization: Bearer <token>".');
  }
  return agent;
}
