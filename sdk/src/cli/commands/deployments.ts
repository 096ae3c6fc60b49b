import type { Command } from 'commander';
import * as z from 'zod';
import { countsSchema } from '../../contracts/deploy.ts';
import { addApiOptions, openApi, parseId, type Api, type ApiOptions } from '../api.ts';
import { describeChange, report, toMinute, toTable } from '../output.ts';
import { deploymentSchema } from '../releases.ts';
import type { Shell } from '../shell.ts';

const text = z.string();
const diffSchema = z.looseObject({
  counts: countsSchema,
  changes: z.array(
    z.looseObject({ severity: text, kind: text, name: text, description: text, after: text.optional() }),
  ),
});
const holdSchema = z.looseObject({
  id: text,
  via: text,
  deployment: deploymentSchema,
  requester: z.looseObject({ name: text }),
  whyNotYou: text.nullable(),
});

/** A description cuts long values short, and a reviewer must see all that an agent will read. */
function describeDiff({ counts, changes }: z.infer<typeof diffSchema>): string {
  const lines = changes.map(({ after, ...change }) => {
    const isShown = after === undefined || change.description.includes(after);
    return describeChange(change) + (isShown ? '' : `\n          now ${after}`);
  });
  const unlisted = Object.values(counts).reduce((sum, count) => sum + count) - changes.length;
  return [...lines, ...(unlisted > 0 ? [`and ${unlisted} more`] : [])].join('\n') || 'The contract is the same.';
}

export function define(command: Command, shell: Shell): void {
  const add = (usage: string, summary: string, isDefault = false): Command =>
    addApiOptions(command.command(usage, { isDefault }).description(summary), 'server');
  async function open(options: ApiOptions): Promise<[Api, string]> {
    const api = await openApi(shell, options);
    return [api, `/servers/${await api.serverId()}`];
  }

  add('list', "list a server's deployments, newest first", true).action(async (options: ApiOptions) => {
    const [api, server] = await open(options);
    const items = await api.list(`${server}/deployments`, deploymentSchema);
    const table = toTable(items, {
      ID: ({ id }) => id,
      STATUS: ({ status }) => status,
      CREATED: ({ createdAt }) => toMinute(createdAt),
      BUNDLE: ({ hash }) => hash.slice(0, 12),
      COMMIT: ({ commit }) => commit?.replace(/^(\w{7})\w*/, '$1') ?? '-',
      BY: ({ author }) => author?.name ?? '-',
    });
    report(shell, options, items, items.length > 0 ? table : 'Nothing is deployed yet. Run "mcpfusion deploy".');
  });

  add('diff <deployment-id>', 'show what a deployment changes in the contract')
    .option('--from <deployment-id>', 'compare with this one, not with the one that it replaced')
    .action(async (id: string, options: ApiOptions & { from?: string }) => {
      const [api, server] = await open(options);
      const query = options.from === undefined ? '' : `?from=${parseId(options.from, 'deployment')}`;
      const diff = await api.request(`${server}/deployments/${parseId(id, 'deployment')}/diff${query}`, diffSchema);
      report(shell, options, diff, describeDiff(diff));
    });

  add('held', 'show the deployment that awaits approval, and its diff').action(async (options: ApiOptions) => {
    const [api, server] = await open(options);
    const { hold } = await api.request(`${server}/hold`, z.object({ hold: holdSchema.nullable() }));
    if (!hold) return report(shell, options, null, 'Nothing is held.');
    const { id, via, requester, deployment, whyNotYou } = hold;
    const diff = await api.request(`${server}/deployments/${parseId(deployment.id, 'deployment')}/diff`, diffSchema);
    const lines = [
      `A ${via} by ${requester.name} is held: deployment ${deployment.id}, commit ${deployment.commit ?? 'unknown'}.`,
      describeDiff(diff),
      whyNotYou ?? `To approve this diff: mcpfusion deployments approve ${id} --server-id ${await api.serverId()}`,
    ];
    report(shell, options, { ...hold, diff }, lines.join('\n\n'));
  });

  add('approve <hold-id>', 'approve the diff that "held" showed').action(async (id: string, options: ApiOptions) => {
    const [api, server] = await open(options);
    const deployment = await api.request(`${server}/holds/${parseId(id, 'hold')}/approve`, deploymentSchema, {
      method: 'POST',
    });
    report(shell, options, deployment, `Approved. Deployment ${deployment.id} is serving.`);
  });

  add('reject <hold-id>', 'reject or withdraw a held deployment').action(async (id: string, options: ApiOptions) => {
    const [api, server] = await open(options);
    await api.send(`${server}/holds/${parseId(id, 'hold')}/reject`, { method: 'POST' });
    report(shell, options, { id, rejected: true }, 'Rejected.');
  });
}
