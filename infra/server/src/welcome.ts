import type { Demo } from '@fusegate/control-plane';

export function describeOperatorToken(token: string): string {
  return `Operator token, shown only this once:\n  ${token}\n`;
}

export function describeDemo({ tenantId, serverId, url, tokens }: Demo): string {
  const authorization = `Bearer ${tokens.agent}`;
  const client = { mcpServers: { billing: { type: 'http', url, headers: { Authorization: authorization } } } };
  const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'billing_list_invoices' } };
  return `A demo tenant has the billing example deployed. Its tokens are shown only this once.
  URL           ${url}
  Agent token   ${tokens.agent}
  Deploy token  ${tokens.deploy}
  API token     ${tokens.owner}
  Tenant id     ${tenantId}
  Server id     ${serverId}

Paste this into your MCP client's configuration:
${JSON.stringify(client, null, 2)}

Or call a tool now:
  curl ${url} \\
    -H 'Authorization: ${authorization}' \\
    --json '${JSON.stringify(call)}'
`;
}

export function describeSetupLink(link: string): string {
  return `Create the operator's account with this link. It works once, within an hour:\n  ${link}\n`;
}
