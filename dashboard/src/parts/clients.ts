import ipaddr from 'ipaddr.js';

export const CLIENTS = ['Claude', 'Claude Code', 'ChatGPT', 'Cursor', 'VS Code', 'Stdio'] as const;

/** Where the command is not installed, a bare `npx` would fetch and run whatever package has that name. */
export const CLI = 'npx --no-install mcpfusion';

export interface Setup {
  steps: string;
  text: string;
  /** It connects from its maker's cloud, not from the person's computer. */
  isCloud?: boolean;
}

/** A server's name is anyone's text, and this goes into commands. */
export function toSlug(name: string): string {
  const words = name.toLowerCase().match(/[a-z\d]+/g);
  return words?.join('-').slice(0, 40) ?? 'fusegate';
}

export function describeSetup(client: (typeof CLIENTS)[number], { name, url }: { name: string; url: string }): Setup {
  const slug = toSlug(name);
  const config = (key: string, entry: object): string => JSON.stringify({ [key]: { [slug]: entry } }, null, 2);
  switch (client) {
    case 'Claude':
      return {
        steps: "In Claude's settings for connectors, add a custom one with this URL.",
        text: url,
        isCloud: true,
      };
    case 'Claude Code':
      return { steps: 'Run this, then sign in with /mcp.', text: `claude mcp add --transport http ${slug} ${url}` };
    case 'ChatGPT':
      return {
        steps: "Turn on developer mode in ChatGPT's settings, then create an app with this URL and OAuth.",
        text: url,
        isCloud: true,
      };
    case 'Cursor':
      return { steps: 'Add this to .cursor/mcp.json.', text: config('mcpServers', { url }) };
    case 'VS Code':
      return { steps: 'Add this to .vscode/mcp.json.', text: config('servers', { type: 'http', url }) };
    case 'Stdio':
      return {
        steps: 'For a client that can only start a program. It needs the mcpfusion command on its PATH.',
        text: config('mcpServers', { command: 'mcpfusion', args: ['connect', url] }),
      };
  }
}

/** Nothing when, as far as the URL itself tells, a cloud client can reach it. */
export function whyUnreachable(url: string): string | undefined {
  const { protocol, hostname } = new URL(url);
  const host = hostname.replace(/^\[|[\].]$/g, '');
  const isPrivate = ipaddr.isValid(host)
    ? ipaddr.process(host).range() !== 'unicast'
    : /^[^.]+$|\.(localhost|local|internal|lan|home\.arpa|test)$/.test(host);
  if (isPrivate) return `${hostname} is not on the public internet`;
  return protocol === 'https:' ? undefined : 'it is not HTTPS';
}
