import type { FastifyInstance } from 'fastify';
import { addAccessListRoutes } from '../access/api/entries.ts';
import { addIssuerRoutes } from '../access/api/issuers.ts';
import { addAccountRoutes } from '../accounts/api/accounts.ts';
import { addAccountPages } from '../accounts/pages.ts';
import type { Api } from '../api/shapes.ts';
import type { Deps } from '../deps.ts';
import { servePages } from '../pages/routes.ts';
import { addConnectionRoutes } from './api/connections.ts';
import { addMeRoutes } from './api/me.ts';
import { addInvitationRoutes, addMemberRoutes } from './api/members.ts';
import { addOperatorRoutes } from './api/operator.ts';
import { addProviderRoutes } from './api/providers.ts';
import { addSignInPolicyRoutes } from './api/sign-in-policy.ts';
import { addLinkPages } from './pages/links.ts';
import { addSignInPages } from './pages/sign-in.ts';

export function addPeopleRoutes(api: Api, deps: Deps): void {
  addMeRoutes(api, deps);
  addConnectionRoutes(api, deps);
  addAccountRoutes(api, deps);
  addMemberRoutes(api, deps);
  addInvitationRoutes(api, deps);
  addSignInPolicyRoutes(api, deps);
  addAccessListRoutes(api, deps);
  addIssuerRoutes(api, deps);
  addProviderRoutes(api, deps);
  addOperatorRoutes(api, deps);
}

export async function addPeoplePages(app: FastifyInstance, deps: Deps): Promise<void> {
  await servePages(app, deps);
  addSignInPages(app, deps);
  addLinkPages(app, deps);
  addAccountPages(app, deps);
}
