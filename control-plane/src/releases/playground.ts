// The playground has no way of its own into a connector. It is an OAuth client of one server for a few minutes, and
// the browser calls the MCP endpoint with its token, so the gateway treats it as any agent of that person.
import { mintToken } from '@fusegate/platform';
import { Fault } from '@fusegate/sdk/contracts';
import * as z from 'zod';
import { serverScopeOf, signInOf } from '../access/guard.ts';
import { serverUrl } from '../api/servers.ts';
import { serverPath, timeSchema, type Api } from '../api/shapes.ts';
import type { Deps } from '../deps.ts';
import { connect, judge } from '../oauth/consent.ts';
import { createStore } from '../oauth/store.ts';

const LIFE_SECONDS = 300;

export function addPlaygroundRoutes(api: Api, deps: Deps): void {
  const { unscoped } = deps.db;
  const accessTokens = createStore(deps, 'AccessToken', () => new Fault('conflict', 'Your access has just ended.'));

  api.post('/servers/:serverId/playground', {
    config: { needs: 'user' },
    schema: {
      summary: 'Get five minutes of calls to a server, as the person signed in',
      description: 'For a browser session only. Send MCP requests to `url`, with `token` as their bearer token.',
      params: serverPath,
      response: { 201: z.object({ url: z.string(), token: z.string(), expiresAt: timeSchema }) },
    },
    async handler(request, reply) {
      const { serverId } = serverScopeOf(request);
      const signedIn = signInOf(request);
      if (!signedIn?.sessionDigest)
        throw new Fault('forbidden', 'The playground is for a person in a browser, not for a token.');
      const consent = { signedIn, serverId, clientId: 'playground', clientName: 'Playground' };
      const { kind } = await unscoped.$transaction((tx) => judge(deps, tx, consent));
      if (kind === 'sign-in-again') throw new Fault('unauthenticated', 'This tenant asks you to sign in again.');
      if (kind !== 'server') {
        throw new Fault(
          'forbidden',
          "Only members on this server's access list can call its tools. An admin can add you.",
        );
      }
      const id = await connect(deps, consent, LIFE_SECONDS);
      const { expiresAt } = await unscoped.connection.findUniqueOrThrow({ where: { id } });
      const token = mintToken('oauth');
      await accessTokens.upsert(token, { grantId: id, clientId: consent.clientId }, LIFE_SECONDS);
      return reply.code(201).send({ url: serverUrl(deps, serverId), token, expiresAt });
    },
  });
}
