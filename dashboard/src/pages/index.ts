// Every page, in the order of the navigation. To add one, write its component and give it a line here.
import {
  Activity,
  Bot,
  Building2,
  ChartColumn,
  CircleUser,
  ClipboardCheck,
  Fingerprint,
  KeyRound,
  Link2,
  OctagonX,
  ScrollText,
  Send,
  Server,
  Settings,
  UserCheck,
  Users,
} from 'lucide-react';
import type { PageEntry } from '../shell/page-list.tsx';
import { MyAccounts } from './account/accounts.tsx';
import { Agents } from './account/agents.tsx';
import { Profile } from './account/profile.tsx';
import { OperatorAudit } from './operator/audit.tsx';
import { People } from './operator/people.tsx';
import { Providers } from './operator/providers.tsx';
import { System } from './operator/system.tsx';
import { ManageTenant } from './operator/tenant.tsx';
import { Tenants } from './operator/tenants.tsx';
import { Access } from './server/access.tsx';
import { ServerAccounts } from './server/accounts.tsx';
import { CallPage } from './server/call.tsx';
import { DeploymentPage } from './server/deployment.tsx';
import { Deployments } from './server/deployments.tsx';
import { Logs } from './server/logs.tsx';
import { Overview } from './server/overview.tsx';
import { Playground } from './server/playground/page.tsx';
import { PolicyPage } from './server/policy/page.tsx';
import { ToolSearch } from './server/search.tsx';
import { Secrets } from './server/secrets.tsx';
import { ServerSettings } from './server/settings.tsx';
import { Tokens } from './server/tokens.tsx';
import { Tools } from './server/tools.tsx';
import { ServerUsage } from './server/usage.tsx';
import { AccessReview } from './tenant/access-review.tsx';
import { ApiTokens } from './tenant/api-tokens.tsx';
import { CallApprovalPage } from './tenant/approval.tsx';
import { CallApprovals } from './tenant/approvals.tsx';
import { TenantAudit } from './tenant/audit.tsx';
import { KillSwitches } from './tenant/kill-switches.tsx';
import { Members } from './tenant/members.tsx';
import { Servers } from './tenant/servers.tsx';
import { TenantSettings } from './tenant/settings.tsx';
import { TenantSinks } from './tenant/sinks.tsx';
import { TenantUsage } from './tenant/usage.tsx';

/** Under `/tenants/:tenantId`. These can call `useTenant`. */
export const TENANT_PAGES: PageEntry[] = [
  { path: 'servers', title: 'Servers', icon: Server, page: Servers },
  { path: 'call-approvals', title: 'Call approvals', icon: UserCheck, page: CallApprovals },
  { path: 'call-approvals/:callApprovalId', title: 'Call approval', page: CallApprovalPage },
  { path: 'usage', title: 'Usage', icon: ChartColumn, page: TenantUsage },
  { path: 'audit', title: 'Audit log', icon: ScrollText, page: TenantAudit },
  { path: 'sinks', title: 'Sinks', icon: Send, page: TenantSinks },
  { path: 'kill-switches', title: 'Kill switches', icon: OctagonX, page: KillSwitches },
  { path: 'members', title: 'Members', icon: Users, page: Members },
  { path: 'access-review', title: 'Access review', icon: ClipboardCheck, page: AccessReview },
  { path: 'api-tokens', title: 'API tokens', icon: KeyRound, page: ApiTokens },
  { path: 'settings', title: 'Settings', icon: Settings, page: TenantSettings },
];

/** Under `/tenants/:tenantId/servers/:serverId`. These can call `useServer` too. */
export const SERVER_TABS: PageEntry[] = [
  { path: 'overview', title: 'Overview', page: Overview },
  { path: 'tools', title: 'Tools', page: Tools },
  { path: 'search', title: 'Search', page: ToolSearch },
  { path: 'playground', title: 'Playground', page: Playground },
  { path: 'deployments', title: 'Deployments', page: Deployments, kinds: ['hosted', 'remote'] },
  { path: 'deployments/:deploymentId', title: 'Deployment', page: DeploymentPage },
  { path: 'usage', title: 'Usage', page: ServerUsage },
  { path: 'logs', title: 'Logs', page: Logs },
  { path: 'calls/:callId', title: 'Call', page: CallPage },
  { path: 'access', title: 'Access', page: Access },
  { path: 'tokens', title: 'Tokens', page: Tokens },
  { path: 'secrets', title: 'Secrets', page: Secrets, kinds: ['hosted'] },
  { path: 'accounts', title: 'Accounts', page: ServerAccounts, kinds: ['hosted', 'remote'] },
  { path: 'policy', title: 'Policy', page: PolicyPage },
  { path: 'settings', title: 'Settings', page: ServerSettings },
];

export const OPERATOR_PAGES: PageEntry[] = [
  { path: 'tenants', title: 'Tenants', icon: Building2, page: Tenants },
  { path: 'tenants/:tenantId', title: 'Tenant', page: ManageTenant },
  { path: 'people', title: 'People', icon: Users, page: People },
  { path: 'providers', title: 'Single sign-on', icon: Fingerprint, page: Providers },
  { path: 'system', title: 'System', icon: Activity, page: System },
  { path: 'audit', title: "Operator's log", icon: ScrollText, page: OperatorAudit },
  { path: 'audit/:logId', title: 'Audit log', page: OperatorAudit },
];

export const ACCOUNT_PAGES: PageEntry[] = [
  { path: 'profile', title: 'Account', icon: CircleUser, page: Profile },
  { path: 'agents', title: 'Connected agents', icon: Bot, page: Agents },
  { path: 'accounts', title: 'Connected accounts', icon: Link2, page: MyAccounts },
];
