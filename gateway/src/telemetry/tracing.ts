// Spans and the duration histogram of OpenTelemetry's conventions for MCP. They leave for the operator's collector,
// so they hold no argument, result, message, URI, path or header. Of a client's context only the ids travel on.
import type { Egress } from '@fusegate/platform/egress';
import type { Sandbox } from '@fusegate/sandbox';
import { Fault } from '@fusegate/sdk/contracts';
import { SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/server';
import {
  context,
  metrics,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
  type Attributes,
  type Context,
  type Span,
} from '@opentelemetry/api';
import type { CallRequest } from '../call-path.ts';
import type { Reply } from '../protocol/errors.ts';
import { LISTS } from '../protocol/lists.ts';
import { MODERN_VERSION, type McpRequest } from '../protocol/parse.ts';
import { PREFERENCE_METHODS } from '../protocol/preferences.ts';
import type { Visit } from '../visit.ts';
import { CALL_METHODS, DURATION_BOUNDS_SECONDS } from './call-counts.ts';

const OTHER = '_OTHER';
const MCP_METHODS = new Set<string>([
  ...CALL_METHODS,
  ...LISTS.keys(),
  ...PREFERENCE_METHODS,
  ...'initialize ping server/discover subscriptions/listen'.split(' '),
]);
const VERSIONS = new Set([MODERN_VERSION, ...SUPPORTED_PROTOCOL_VERSIONS]);
const HTTP_METHODS = new Set(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS']);
/** How `replyWithFailure` begins a body. A quote inside an id is escaped, so no id can pass for this. */
const ERROR_CODE = /^\{"jsonrpc":"2\.0","id":(?:"(?:[^"\\]|\\.)*"|[^,"]+),"error":\{"code":(-?\d+)/;

export interface Tracing {
  traceRequest(visit: Visit, request: McpRequest, answer: () => Promise<Reply | undefined>): Promise<Reply | undefined>;
  /** Tells the request's span of the call that it made. */
  noteCall(request: CallRequest, outcome: string): void;
  traceSandbox(sandbox: Sandbox): Sandbox;
  /** Gives a guard whose requests for a traced call have a span and carry `traceparent`. */
  traceEgress(egress: Egress): Egress;
}

function describeRequest({ server: { catalog } }: Visit, { method, params, version }: McpRequest): Attributes {
  const kind = method === 'tools/call' ? 'tool' : method === 'prompts/get' ? 'prompt' : undefined;
  // A name that the server does not offer is only the client's text.
  const offer = kind && typeof params.name === 'string' ? catalog.find(kind, params.name) : undefined;
  return {
    'mcp.method.name': MCP_METHODS.has(method) ? method : OTHER,
    ...(offer && { [`gen_ai.${kind}.name`]: offer.name }),
    ...(kind === 'tool' && { 'gen_ai.operation.name': 'execute_tool' }),
    ...(version && VERSIONS.has(version) && { 'mcp.protocol.version': version }),
    'network.transport': 'tcp',
    'network.protocol.name': 'http',
  };
}

function describeFailure(reply: Reply | undefined, outcome = 'ok'): Attributes {
  const code = ERROR_CODE.exec(reply?.body ?? '')?.[1];
  if (code) return { 'error.type': code, 'rpc.response.status_code': code };
  return outcome === 'ok' || outcome === 'input_required' ? {} : { 'error.type': 'tool_error' };
}

function describeThrow(error: unknown): Attributes {
  return { 'error.type': error instanceof Fault ? error.code : OTHER };
}

/** Call it once OpenTelemetry's SDK has started. */
export function createTracing(): Tracing {
  const tracer = trace.getTracer('fusegate');
  const durations = metrics.getMeter('fusegate').createHistogram('mcp.server.operation.duration', {
    unit: 's',
    description: 'How long an MCP request took to answer.',
    advice: { explicitBucketBoundaries: DURATION_BOUNDS_SECONDS },
  });
  const outcomes = new WeakMap<Span, string>();
  /** By call id. A guest's request arrives from its worker's pipe, outside the context of its call. */
  const running = new Map<string, Context>();

  function end(span: Span, attributes: Attributes): void {
    if ('error.type' in attributes) span.setStatus({ code: SpanStatusCode.ERROR });
    span.setAttributes(attributes).end();
  }

  /** The message's context is the parent. That of the HTTP request is a link, or the parent where there is no other. */
  function startServerSpan(visit: Visit, request: McpRequest, attributes: Attributes): Span {
    const [inMessage, inHeaders] = [request.meta, visit.headers].map((carrier) => {
      const texts = Object.entries(carrier).filter(([key, value]) => typeof value === 'string' && key !== 'baggage');
      return trace.getSpanContext(propagation.extract(ROOT_CONTEXT, Object.fromEntries(texts)));
    });
    const parent = inMessage ?? inHeaders;
    const target = attributes['gen_ai.tool.name'] ?? attributes['gen_ai.prompt.name'];
    const options = {
      kind: SpanKind.SERVER,
      links: inMessage && inHeaders ? [{ context: inHeaders }] : [],
      attributes: {
        ...attributes,
        'jsonrpc.request.id': String(request.id),
        'client.address': visit.credential.address,
        'fusegate.tenant.id': visit.server.tenantId,
        'fusegate.server.id': visit.server.id,
      },
    };
    const name = [attributes['mcp.method.name'], target].filter(Boolean).join(' ');
    return tracer.startSpan(name, options, parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT);
  }

  return {
    async traceRequest(visit, request, answer) {
      const startedAtMs = performance.now();
      const attributes = describeRequest(visit, request);
      const span = startServerSpan(visit, request, attributes);
      let failure: Attributes = {};
      try {
        const reply = await context.with(trace.setSpan(ROOT_CONTEXT, span), answer);
        failure = describeFailure(reply, outcomes.get(span));
        return reply;
      } catch (error) {
        failure = describeThrow(error);
        throw error;
      } finally {
        end(span, failure);
        durations.record((performance.now() - startedAtMs) / 1000, { ...attributes, ...failure });
      }
    },

    noteCall({ callId }, outcome) {
      const span = trace.getActiveSpan()?.setAttributes({ 'fusegate.call.id': callId, 'fusegate.outcome': outcome });
      if (span) outcomes.set(span, outcome);
    },

    traceSandbox: (sandbox) => ({
      ...sandbox,
      async run(target, call, timeoutMs, listener) {
        const span = tracer.startSpan('sandbox', { attributes: { 'fusegate.call.id': call.callId } });
        running.set(call.callId, trace.setSpan(ROOT_CONTEXT, span));
        try {
          const json = await sandbox.run(target, call, timeoutMs, listener);
          end(span, {});
          return json;
        } catch (error) {
          end(span, describeThrow(error));
          throw error;
        } finally {
          running.delete(call.callId);
        }
      },
    }),

    traceEgress: (egress) => ({
      ...egress,
      async request(policy, request) {
        const parent = running.get(request.callId ?? '');
        const url = parent && URL.parse(request.url);
        if (!url) return await egress.request(policy, request);
        const method = request.method.toUpperCase();
        const isKnown = HTTP_METHODS.has(method);
        const attributes = {
          'http.request.method': isKnown ? method : OTHER,
          'server.address': (policy.mask?.(url.hostname) ?? url.hostname).slice(0, 255),
          'server.port': Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
        };
        const span = tracer.startSpan(isKnown ? method : 'HTTP', { kind: SpanKind.CLIENT, attributes }, parent);

        // `tracestate` is a client's free text, which must not reach a backend under the connector's credentials.
        const added: Record<string, string> = {};
        propagation.inject(trace.setSpanContext(ROOT_CONTEXT, { ...span.spanContext(), traceState: undefined }), added);
        // A header that the connector set stays, since it may have signed it.
        for (const [name] of request.headers) delete added[name.toLowerCase()];
        try {
          const headers = [...request.headers, ...Object.entries(added)];
          const response = await egress.request(policy, { ...request, headers });
          const { status } = response;
          end(span, { 'http.response.status_code': status, ...(status >= 400 && { 'error.type': String(status) }) });
          return response;
        } catch (error) {
          end(span, describeThrow(error));
          throw error;
        }
      },
    }),
  };
}
