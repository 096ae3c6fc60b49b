import type { InputRequired } from './connector.ts';

type InputRequest = InputRequired['inputRequests'][string];

function needOf({ method, params }: InputRequest): [name: string, member?: string] {
  if (method === 'elicitation/create') return ['elicitation', params?.mode === 'url' ? 'url' : 'form'];
  if (method === 'roots/list') return ['roots'];
  return params?.tools || params?.toolChoice ? ['sampling', 'tools'] : ['sampling'];
}

/** The capabilities that these requests need and the client has not declared. Nothing when it has them all. */
export function missingCapabilities(
  requests: InputRequest[],
  declared: Record<string, unknown> = {},
): object | undefined {
  const missing: Record<string, object> = {};
  for (const [name, member] of requests.map(needOf)) {
    const has = declared[name];
    const isDeclared = typeof has === 'object' && has !== null;
    // A bare `elicitation` means forms.
    if (isDeclared && (!member || member in has || (member === 'form' && !('url' in has)))) continue;
    missing[name] = { ...missing[name], ...(member && { [member]: {} }) };
  }
  return Object.keys(missing).length > 0 ? missing : undefined;
}
