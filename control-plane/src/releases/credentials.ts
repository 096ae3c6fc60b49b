import { readProvider } from '@fusegate/platform/accounts';
import type { Tx } from '@fusegate/prisma';
import type { Manifest } from '@fusegate/sdk/contracts';

type Credential = Manifest['credentials'][string] & { name: string; isSet: boolean; missing: boolean };

export async function listCredentials(tx: Tx, serverId: string, manifest: Manifest): Promise<Credential[]> {
  const secrets = await tx.secret.findMany({ where: { serverId }, select: { name: true } });
  const names = new Set(secrets.map(({ name }) => name));
  const provider = await tx.accountProvider.findUnique({ where: { serverId } });
  const use = provider && readProvider(provider).terms.use;
  if (use?.kind === 'hosted') names.add(use.credential);
  return Object.entries(manifest.credentials).map(([name, declared]) => {
    const isSet = names.has(name);
    return { ...declared, name, isSet, missing: declared.required && !isSet };
  });
}

/** What would keep agents from using the deployment, and what its connector wants its author to hear. */
export async function warnOfRelease(tx: Tx, serverId: string, manifest: Manifest): Promise<string[]> {
  const { enabled } = await tx.server.findUniqueOrThrow({ where: { id: serverId } });
  const missing = (await listCredentials(tx, serverId, manifest)).filter((credential) => credential.missing);
  return [
    ...missing.map(
      ({ name }) =>
        `The credential ${name} is not set. Set it in the dashboard, or with "mcpfusion secrets set ${name}".`,
    ),
    ...(manifest.warnings ?? []),
    ...(enabled ? [] : ['This server is disabled, so agents cannot call it.']),
  ];
}
