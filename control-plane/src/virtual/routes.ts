import { compilePatterns, membersSchema } from '@fusegate/platform';
import type { Tx } from '@fusegate/prisma';
import * as z from 'zod';
import { serverScopeOf } from '../access/guard.ts';
import { serverPath, type Api } from '../api/shapes.ts';
import { warningsSchema } from '../api/warnings.ts';
import type { Deps } from '../deps.ts';
import { setMembers } from './members.ts';
import { createLister, readCompositions } from './tools.ts';

const memberSchema = z.object({
  ...membersSchema.element.shape,
  serverId: z.uuid(),
  name: z.string().nullable().describe('Null once the server is deleted'),
  enabled: z.boolean(),
  toolCount: z.int().describe('How many of its tools are listed'),
});
const viewSchema = z.object({ members: z.array(memberSchema), warnings: warningsSchema });

type View = z.infer<typeof viewSchema>;

async function describeMembers(tx: Tx, serverId: string): Promise<View> {
  const compositions = await readCompositions(tx);
  const settings = compositions.get(serverId) ?? [];
  const list = createLister(tx, compositions);
  const { tools, withheld } = await list(serverId);
  const servers = await tx.server.findMany({ where: { id: { in: settings.map((setting) => setting.serverId) } } });
  const view: View = {
    members: [],
    warnings: withheld.map(({ reason }) => `${reason}, so it is withheld.`),
  };
  for (const setting of settings) {
    const { name = null, enabled = false } = servers.find(({ id }) => id === setting.serverId) ?? {};
    const toolCount = tools.filter((tool) => tool.origin?.member === setting).length;
    view.members.push({ ...setting, name, enabled, toolCount });
    const { tools: offered } = await list(setting.serverId);
    const isLeftOut =
      name === null || withheld.some(({ through }) => toolCount === 0 && through[0] === setting.serverId);
    for (const pattern of isLeftOut ? [] : (setting.tools ?? [])) {
      if (pattern !== '*' && !offered.some(compilePatterns([pattern])))
        view.warnings.push(`The pattern "${pattern}" matches no tool that "${name}" has now.`);
    }
  }
  return view;
}

export function addVirtualRoutes(api: Api, { db, notices }: Deps): void {
  api.get('/servers/:serverId/members', {
    config: { needs: 'viewer' },
    schema: {
      summary: "A virtual server's members. Any other server has none",
      params: serverPath,
      response: { 200: viewSchema },
    },
    handler(request) {
      const { tenantId, serverId } = serverScopeOf(request);
      return db.asTenant(tenantId, (tx) => describeMembers(tx, serverId));
    },
  });

  api.put('/servers/:serverId/members', {
    // A new member reaches everyone on the access list, to which only an admin may add.
    config: { needs: 'admin' },
    schema: {
      summary: "Replace a virtual server's members",
      params: serverPath,
      body: z.strictObject({ members: membersSchema }),
      response: { 200: viewSchema },
    },
    async handler(request) {
      const scope = serverScopeOf(request);
      const { tenantId, serverId } = scope;
      const view = await db.asTenant(tenantId, async (tx) => {
        await setMembers(tx, scope, request.body.members);
        return describeMembers(tx, serverId);
      });
      await notices.announce(serverId);
      return view;
    },
  });
}
