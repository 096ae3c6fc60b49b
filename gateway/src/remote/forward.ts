// Puts a call in the upstream's own words. Only its name, its arguments and the client's answers travel: nothing of the
// caller's credential, identity or `_meta`.
import { Fault, type Call, type Manifest } from '@fusegate/sdk/contracts';
import { LOG_LEVEL_META_KEY, type Client, type RequestOptions } from '@modelcontextprotocol/client';
import * as z from 'zod';

/** The guard checks its shape. */
const anyResult = z.looseObject({});

const indexes = new WeakMap<object, Map<string, unknown>>();

function find<Entry extends { listing: { name: string } }>(list: Entry[] = [], name: string): Entry {
  const index = indexes.get(list) ?? new Map(list.map((entry) => [entry.listing.name, entry]));
  indexes.set(list, index);
  // The index was made from this very list.
  const entry = index.get(name) as Entry | undefined;
  if (!entry) throw new Fault('not_found', `This server no longer offers "${name}".`);
  return entry;
}

function nameOf({ id, upstreamName }: { id: string; upstreamName?: string }): string {
  return upstreamName ?? id;
}

interface Forwarding {
  call: Call;
  manifest: Manifest;
  /** As a 2026-07-28 upstream gave it. */
  requestState: string | undefined;
  traceparent: string | undefined;
}

export function forward(
  client: Client,
  { call, manifest, requestState, traceparent }: Forwarding,
  requestOptions: RequestOptions,
): Promise<object> {
  const options = { ...requestOptions, allowInputRequired: true };
  const extra =
    client.getProtocolEra() === 'modern'
      ? {
          inputResponses: call.inputResponses,
          requestState,
          _meta: { traceparent, [LOG_LEVEL_META_KEY]: call.logLevel },
        }
      : traceparent && { _meta: { traceparent } };
  const send = (params: object): Promise<object> =>
    client.request({ method: call.method, params: { ...params, ...extra } }, anyResult, options);

  switch (call.method) {
    case 'tools/call': {
      const tool = find(manifest.tools, call.params.name);
      const name = nameOf(tool);
      // Given a definition, the client mirrors parameters into headers, and never calls twice. Given an output
      // schema, it would run the upstream's regular expressions.
      const toolDefinition = { name, inputSchema: tool.listing.inputSchema };
      return client.callTool({ name, arguments: call.params.arguments, ...extra }, { ...options, toolDefinition });
    }
    case 'prompts/get':
      return send({ name: nameOf(find(manifest.prompts, call.params.name)), arguments: call.params.arguments });
    case 'resources/read':
      return send({ uri: call.params.uri });
    case 'completion/complete': {
      if (!client.getServerCapabilities()?.completions) return Promise.resolve({ completion: { values: [] } });
      const { of, name, argument, arguments: filled } = call.params;
      const ref =
        of === 'prompt'
          ? { type: 'ref/prompt', name: nameOf(find(manifest.prompts, name)) }
          : { type: 'ref/resource', uri: find(manifest.resourceTemplates, name).listing.uriTemplate };
      return send({ ref, argument, context: { arguments: filled } });
    }
  }
}
