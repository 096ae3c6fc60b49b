import { Fault } from '../../contracts/fault.ts';
import type { ApiOperation } from '../../rest/operation.ts';
import { foldName } from '../../rest/secret-names.ts';
import type { Plan, Settings, Skipped, ToolPlan } from '../plan.ts';
import { call, clip, Code, importLine, orAbsent } from '../source.ts';
import { readBody } from './body.ts';
import { Document, Unsupported } from './document.ts';
import { attempt, chooseByTag, findOperations, type Found } from './operations.ts';
import { mergeParameters, readParameters } from './parameters.ts';
import type { Reading } from './reading.ts';
import { replyReader } from './replies.ts';
import { sampleArguments } from './sample.ts';
import { Security } from './security.ts';
import { readBaseUrl, readServers } from './servers.ts';
import { shapeReader } from './shapes.ts';

const MAX_DESCRIPTION = 1000;
const READING_METHODS = ['GET', 'HEAD', 'OPTIONS'];

interface Planned {
  tool: Omit<ToolPlan, 'handler'>;
  request: ApiOperation;
}

function describeOperation(document: Document, { operation, method, path }: Found): string {
  const summary = document.prose(operation.summary, MAX_DESCRIPTION) ?? '';
  const details = document.prose(operation.description, MAX_DESCRIPTION) ?? '';
  const lead = details.startsWith(summary) ? '' : /[.!?]$/.test(summary) ? summary : `${summary}.`;
  const text = `${lead} ${details}`.trim() || `${method} ${path}`;
  return clip(operation.deprecated === true ? `Deprecated. ${text}` : text, MAX_DESCRIPTION) ?? '';
}

function operationPlanner(
  reading: Reading,
  security: Security,
  baseUrl: string | undefined,
): (found: Found) => Planned {
  const { document } = reading;
  const readReply = replyReader(reading);
  return (found) => {
    const { id, group, method, pathItem, operation } = found;
    // Some documents tell operations on one path apart by a fragment, which is never sent.
    const path = found.path.replace(/#.*/s, '');
    if (method === 'TRACE') throw new Unsupported('TRACE would echo the credentials');
    if (/\/(?:\.|%2e){1,2}(?:[/?]|$)|[\\\p{Cc}]/iu.test(path))
      throw new Unsupported('its path leads elsewhere than it reads');
    const signedIn = security.read(operation, mergeParameters(reading, pathItem, operation));
    const { parameters, inputs } = readParameters(reading, path, signedIn.parameters);
    const taken = inputs.map(({ name }) => name);
    const { body, inputs: fields } = readBody(reading, { method, operation, parameters: signedIn.parameters }, taken);
    const { returns, accept } = readReply(operation, id.replace('.', ' '));
    const own = readServers(document, operation.servers) ?? readServers(document, pathItem.servers);
    return {
      tool: {
        id,
        group,
        // Nothing says that a POST is harmless, so every change counts as destructive.
        verb: READING_METHODS.includes(method) ? 'query' : 'mutation',
        idempotent: method === 'PUT' || method === 'DELETE',
        description: describeOperation(document, found),
        inputs: [...inputs, ...fields],
        returns,
      },
      request: {
        method,
        path,
        baseUrl: own === baseUrl ? undefined : own,
        parameters: orAbsent(parameters),
        body,
        accept,
        security: orAbsent(signedIn.security),
      },
    };
  };
}

function finishTools(planned: Planned[]): ToolPlan[] {
  const reads = planned.filter(({ request }) => request.method === 'GET');
  const lists = new Map(reads.map(({ tool, request }) => [request.path, tool.id]));
  return planned.map(({ tool, request }) => {
    const lastId = request.path.lastIndexOf('/{');
    const listedBy = lastId > 0 ? lists.get(request.path.slice(0, lastId)) : undefined;
    return { ...tool, handler: new Code(call('api.handler', [{ ...request, listedBy }], 6)) };
  });
}

function describeServers(baseUrls: (string | undefined)[]): string[] {
  const known = [...new Set(baseUrls.flatMap((url) => url ?? []))];
  const notes = known.map((url) => `Requests and credentials go to ${url}, unless API_BASE_URL is set.`);
  return baseUrls.includes(undefined)
    ? [...notes, 'The document names no absolute server URL. Set API_BASE_URL.']
    : notes;
}

export function planOpenApi(text: string, settings: Settings): Plan {
  const document = new Document(text);
  const sought = settings.tenantField ?? 'tenantId';
  const folded = sought && foldName(sought);
  let tenantField: string | undefined;
  const isTenant = (name: string): boolean => {
    if (sought === false || foldName(name) !== folded) return false;
    tenantField = sought;
    return true;
  };
  const reading: Reading = { document, settings, shapeOf: shapeReader(document), isTenant };

  const skipped: Skipped[] = [];
  const security = new Security(document);
  const [baseUrl] = attempt(skipped, 'The server URL', () => [readBaseUrl(document)]);
  const planOperation = operationPlanner(reading, security, baseUrl);
  const planned = chooseByTag(findOperations(document, skipped), settings.tags).flatMap((found) =>
    attempt(skipped, `${found.method} ${found.path}`, () => [planOperation(found)]),
  );
  const webhooks = document.entries(document.root.webhooks).map(([name]) => name);
  if (webhooks.length > 0) {
    skipped.push({
      what: `Webhooks (${clip(webhooks.join(', '), 1000)})`,
      reason: 'the API sends them, so there is nothing to call.',
    });
  }
  if (settings.tenantField && !tenantField) {
    throw new Fault(
      'bad_request',
      `No chosen operation has the tenant field "${sought}". Name another with --tenant-field, or pass --no-tenant-field.`,
    );
  }

  const { schemes, credentials } = security.describe(planned.map(({ request }) => request.security ?? []));
  const baseUrls = planned.map(({ request }) => request.baseUrl ?? baseUrl);
  const options = { baseUrl, schemes, tenantField, hide: orAbsent(settings.hide), reveal: orAbsent(settings.reveal) };
  return {
    tools: finishTools(planned),
    backend: {
      name: 'api',
      source: `${importLine(['defineApi'], '@mcpfusion/core')}\nexport const api = ${call('defineApi', [options])};\n`,
    },
    credentials: {
      ...Object.fromEntries(credentials),
      API_BASE_URL: {
        label: 'Base URL',
        description: "Replaces the document's server URL, path included",
        type: 'url',
        required: baseUrls.every((url) => url === undefined),
      },
    },
    tenantField,
    cases: {
      type: '{ tool: string; method: string; path: string; args: Record<string, unknown> }',
      items: planned.map(({ tool, request: { method, path } }) => ({
        tool: tool.id,
        method,
        path,
        args: sampleArguments(tool.inputs),
      })),
    },
    skipped,
    notes: describeServers(baseUrls),
  };
}
