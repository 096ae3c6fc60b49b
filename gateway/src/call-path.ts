// The one way to a connector's code. It guarantees that a call which ran was authenticated, authorised and admitted,
// and that no result leaves before its event is in the audit stream. HTTP is left to `routes.ts`.
import { randomUUID } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import {
  formatEvent,
  toFault,
  unavailable,
  type Admit,
  type Keyring,
  type Log,
  type RecordEvent,
} from '@fusegate/platform';
import type { Sandbox } from '@fusegate/sandbox';
import { Fault, type Call, type ToolCall } from '@fusegate/sdk/contracts';
import type { CallToolResult } from '@modelcontextprotocol/server';
import { authenticate, type Credential } from './authenticate.ts';
import type { Agent } from './directory/agents.ts';
import type { Directory } from './directory/directory.ts';
import type { Server } from './directory/servers.ts';
import type { Identity } from './identity.ts';
import { isReadOnly } from './policy/grants.ts';
import { guardResult } from './policy/guard.ts';
import { explainRefusal } from './policy/limits.ts';
import { answerFromManifest } from './protocol/discovery.ts';
import { replyWithFailure, replyWithFault, type Reply } from './protocol/errors.ts';
import { parseRequest } from './protocol/parse.ts';
import { readToolCall, replyToToolCall, type Verdict } from './protocol/tool-call.ts';
import type { RefusalLog } from './refusals.ts';

export interface CallPathDeps {
  directory: Directory;
  admit: Admit;
  sandbox: Sandbox;
  identity: Identity;
  record: RecordEvent;
  refusals: RefusalLog;
  keyring: Keyring;
  now: () => number;
  log: Log;
}

interface Inbound {
  credential: Credential;
  headers: IncomingHttpHeaders;
  body: string;
}

export async function serveRequest(deps: CallPathDeps, { credential, headers, body }: Inbound): Promise<Reply> {
  // 1. Authenticate.
  const agent = await authenticate(deps, credential);

  // 2. Parse.
  const request = parseRequest(body, headers);
  if (request.kind === 'silent') return { status: 202 };
  if (request.kind === 'malformed') return replyWithFailure(request.id, request.failure);

  // 3. Resolve the server and its deployment. Lists and discovery end here.
  const { servers } = deps.directory;
  const server = servers.peek(agent.serverKey) ?? (await servers.load(agent.serverKey));
  if (!server) throw new Fault('not_found', 'This server no longer exists.');
  if (request.method !== 'tools/call') {
    if (server.closedBecause) return replyWithFault(request.id, new Fault('forbidden', server.closedBecause));
    return answerFromManifest(request, agent, server);
  }

  const params = readToolCall(request);
  if ('code' in params) return replyWithFailure(request.id, params);
  return replyToToolCall(request, server, await callTool(deps, { agent, server, params }));
}

async function callTool(
  deps: CallPathDeps,
  { agent, server, params }: { agent: Agent; server: Server; params: ToolCall['params'] },
): Promise<Verdict> {
  const startedAtMs = performance.now();
  const { principal } = agent;
  const { tenantId, release } = server;
  const callId = randomUUID();
  const tool = server.tools.get(params.name);
  const facts = {
    tenantId,
    callId,
    serverId: server.id,
    deploymentId: release?.id,
    tool: tool?.listing.name ?? params.name,
    principal: { kind: principal.kind, id: principal.id, name: principal.name },
    argumentsDigest: deps.keyring.digestArguments(tenantId, JSON.stringify(params.arguments)),
  };
  const finished = (outcome: string): typeof facts & { type: string; outcome: string; durationMs: number } => {
    const durationMs = Math.round((performance.now() - startedAtMs) * 10) / 10;
    return { type: 'tool.call', ...facts, outcome, durationMs };
  };
  const refuse = async (fault: Fault, outcome: string = fault.code): Promise<Verdict> => {
    await deps.refusals.record(finished(outcome));
    return { callId, fault };
  };

  // 4. Authorise. To the caller, a tool that it may not call does not exist.
  if (server.closedBecause) return refuse(new Fault('forbidden', server.closedBecause), 'disabled');
  if (!release || !tool || !agent.mayCall(tool)) {
    const message = `No tool named "${params.name}" is available to you. Call tools/list to see which are.`;
    return refuse(new Fault('not_found', message), tool ? 'forbidden' : 'unknown_tool');
  }

  // 5. Admit. A call that can change something leaves its mark before it runs.
  try {
    const refusal = await deps.admit(principal.id, { tenantId, limits: [...agent.limits, ...server.limits] });
    if (refusal) return await refuse(explainRefusal(refusal));
    if (!isReadOnly(tool)) await deps.record(tenantId, formatEvent({ type: 'tool.started', ...facts }));
  } catch (error) {
    return refuse(unavailable('The gateway cannot record calls just now.', error));
  }

  // 6. Run, once. 7. Guard.
  let verdict: Verdict;
  let outcome: string;
  try {
    const headers = await deps.identity.headersFor(principal, server);
    const call: Call = {
      callId,
      principal,
      headers,
      method: 'tools/call',
      params: { ...params, name: tool.listing.name },
    };
    const json = await deps.sandbox.run(release.target, call, server.timeoutMs);
    const result = guardResult(json, release.mask);
    verdict = { callId, result };
    outcome = result.isError ? 'tool_error' : 'ok';
  } catch (error) {
    const fault = toFault(error, deps.log);
    verdict =
      fault.code === 'unavailable'
        ? { callId, fault }
        : { callId, result: explainFailure(fault, callId, release.mask) };
    outcome = fault.code;
  }

  // 8. Record, then reply.
  try {
    await deps.record(tenantId, formatEvent(finished(outcome)));
    return verdict;
  } catch (error) {
    deps.log.error({ err: error, ...finished(outcome) }, 'could not record a call');
    const message = 'The outcome of this call is unknown: it may have run. Check its effect before you repeat it.';
    return { callId, fault: new Fault('outcome_unknown', message) };
  }
}

/** A failure in the sandbox is a tool error, which clients show to the model. */
function explainFailure({ code, message }: Fault, callId: string, mask = (text: string) => text): CallToolResult {
  return { content: [{ type: 'text', text: `${code}: ${mask(message)} (call ${callId})` }], isError: true };
}
