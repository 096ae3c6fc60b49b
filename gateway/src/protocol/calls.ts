// Serves a request that runs code, in the terms of its era. When the connector asks for input, a 2026-07-28 client is
// handed the requests and calls again; a 2025 client is asked on the stream, and the gateway calls again for it.
import { randomUUIDv7 } from 'node:crypto';
import { isRecord, Fault, missingCapabilities } from '@fusegate/sdk/contracts';
import { CLIENT_CAPABILITIES_META_KEY, LOG_LEVEL_META_KEY } from '@modelcontextprotocol/server';
import { runCall, type CallPathDeps, type ClientSide } from '../call-path.ts';
import type { Ask } from '../resolve.ts';
import { replyToMistake } from '../search/call-through.ts';
import { OpenCall, type OpenCallDeps } from '../streams/open-call.ts';
import type { Visit } from '../visit.ts';
import { runnerOf } from '../virtual/route.ts';
import { invalidParams } from './asks.ts';
import { replyWithFailure, type ProtocolFailure, type Reply } from './errors.ts';
import { checkMirroredHeaders } from './headers.ts';
import type { McpRequest } from './parse.ts';
import { toSeverity } from './preferences.ts';
import { openState, sealState } from './request-state.ts';
import { replyWithResult } from './results.ts';
import { MISSING_CAPABILITY, replyWithCallFailure, replyWithCallFault } from './verdicts.ts';

const MAX_INPUT_ROUNDS = 16;

export type CallsDeps = CallPathDeps & OpenCallDeps & { now: () => number };

/** Node builds a UUID from pieces, and a value in pieces puts all of JSON.stringify on its slow path. This joins them. */
function newCallId(): string {
  return randomUUIDv7().toLowerCase();
}

function readClientSide(deps: CallsDeps, visit: Visit, request: McpRequest, ask: Ask): ClientSide | ProtocolFailure {
  const { era, meta, params } = request;
  const { canStream } = visit.exchange;
  const wantsProgress = (canStream && meta.progressToken !== undefined) || undefined;
  if (era === 'legacy') {
    return canStream ? { capabilities: visit.session?.capabilities, wantsProgress, logLevel: 'debug' } : {};
  }
  const { inputResponses } = params;
  if (inputResponses !== undefined && !(isRecord(inputResponses) && Object.values(inputResponses).every(isRecord))) {
    return invalidParams('"inputResponses" must be an object that holds an object for each request.');
  }
  const requestState = params.requestState === undefined ? undefined : openState(deps, visit, ask, params.requestState);
  if (requestState === undefined && params.requestState !== undefined) {
    return invalidParams('"requestState" has expired, was changed or belongs to another call. Call again without it.');
  }
  const capabilities = meta[CLIENT_CAPABILITIES_META_KEY];
  const logLevel = canStream ? toSeverity(meta[LOG_LEVEL_META_KEY]) : undefined;
  return {
    capabilities: isRecord(capabilities) ? capabilities : {},
    wantsProgress,
    logLevel,
    inputResponses,
    requestState: requestState || undefined,
  };
}

function checkHeaders({ agent, server, headers }: Visit, request: McpRequest, ask: Ask): ProtocolFailure | undefined {
  const tool = ask.method === 'tools/call' ? server.catalog.find('tool', ask.key) : undefined;
  return tool?.mirrored?.length && agent.mayCall(tool)
    ? checkMirroredHeaders(request, headers, tool.mirrored)
    : undefined;
}

export async function serveCall(deps: CallsDeps, visit: Visit, request: McpRequest, ask: Ask): Promise<Reply> {
  let client = checkHeaders(visit, request, ask) ?? readClientSide(deps, visit, request, ask);
  if ('code' in client) return replyWithFailure(request.id, client);
  const { exchange, credential } = visit;
  const open = new OpenCall(deps, visit, request, ask);
  const stopWatching = deps.watch.add(open);
  const runningId = deps.runningCalls.add(open);
  // In the 2025 protocol a lost connection is no cancellation.
  if (request.era === 'modern') exchange.onClose(() => exchange.isFinished || open.cancel());

  try {
    for (let round = 1; ; round++) {
      const { agent, server } = visit;
      const callId = (exchange.headers['fusegate-call-id'] = newCallId());
      const { signal, onNotice } = open;
      const verdict = await runCall(deps, {
        callId,
        agent,
        server,
        address: credential.address,
        ask,
        client,
        mayOnlyRead: request.through === 'read',
        signal,
        onNotice,
      });
      if (open.delivery) await open.delivery;

      if ('result' in verdict) {
        const runner = runnerOf(server, ask);
        if (runner.release?.manifest.fsm)
          void deps.watch.relay({ kind: 'moved', serverId: runner.id, principalId: agent.principal.id });
        return replyWithResult(request, server, verdict.result);
      }
      const advice = request.through && replyToMistake(request, visit, verdict);
      if (advice) return advice;
      if ('error' in verdict) return replyWithCallFailure(request, server, verdict);
      const fail = (fault: Fault): Reply => replyWithCallFault(request, server, { fault, hasRun: true, callId });
      if ('fault' in verdict) {
        const { endedBy } = open;
        if (!endedBy || verdict.fault.code !== 'cancelled')
          return replyWithCallFault(request, server, { ...verdict, callId });
        return fail(new Fault(endedBy.code, `${endedBy.message} The call was stopped, and may have had its effect.`));
      }

      const { inputRequests, requestState = '' } = verdict;
      const requiredCapabilities = missingCapabilities(Object.values(inputRequests), client.capabilities);
      if (requiredCapabilities) {
        const message = `This call needs a client that supports ${Object.keys(requiredCapabilities).join(' and ')}. Tell the user.`;
        return replyWithCallFailure(request, server, {
          error: { code: MISSING_CAPABILITY, message, data: { requiredCapabilities } },
        });
      }
      if (request.era === 'modern') {
        return replyWithResult(
          request,
          server,
          { inputRequests, requestState: sealState(deps, visit, ask, requestState) },
          'input_required',
        );
      }
      if (round === MAX_INPUT_ROUNDS)
        return fail(new Fault('connector_failed', `It asked for input ${round} times and never finished.`));
      try {
        client = { ...client, requestState: verdict.requestState, inputResponses: await open.askClient(inputRequests) };
      } catch (error) {
        if (error instanceof Fault) return fail(error);
        throw error;
      }
    }
  } finally {
    stopWatching();
    deps.runningCalls.remove(runningId);
  }
}
