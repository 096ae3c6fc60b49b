import { Fault, type FaultCode } from '@fusegate/sdk/contracts';
import { INTERNAL_ERROR } from '@modelcontextprotocol/server';
import type { Server } from './directory/servers.ts';
import type { Finding } from './policy/dlp/screen.ts';
import { clean } from './policy/guard.ts';
import type { Answer } from './policy/shapes.ts';
import type { Ask } from './resolve.ts';
import { adviseOnCredentials } from './services/credentials.ts';

/** How a call ended: with the connector's answer, even a failed one, or with a fault in place of any. */
export type Verdict = Answer | { fault: Fault; hasRun?: true };

/** Where the fault lies with the data or the caller, and says nothing of the server's health. */
const NOT_THE_SERVERS: FaultCode[] = [
  'dlp_blocked',
  'too_large',
  'result_too_large',
  'bad_request',
  'account_required',
];

export function outcomeOf(verdict: Verdict): string {
  if ('result' in verdict) return verdict.result.isError ? 'tool_error' : 'ok';
  if ('fault' in verdict) return verdict.fault.code;
  return 'error' in verdict ? 'tool_error' : 'input_required';
}

/** A crash or an exception, as against an error that the author meant to give. */
export function isServersFailure(verdict: Verdict): boolean {
  if ('fault' in verdict) return !NOT_THE_SERVERS.includes(verdict.fault.code);
  if ('error' in verdict) return verdict.error.code === INTERNAL_ERROR;
  if (!('result' in verdict) || !Array.isArray(verdict.result.content)) return false;
  return String(verdict.result.content[0]?.text).startsWith('<tool_error code="INTERNAL_ERROR"');
}

/** A fault from the sandbox may quote the connector, so its message is cleaned like a result. */
export function runFailure(server: Server, fault: Fault, findings: Finding[]): Verdict {
  // A wait is named only when nothing ran.
  if (fault.retryAfterMs !== undefined) return { fault };
  if (fault.code === 'dlp_blocked') return { fault, hasRun: true };
  try {
    const message = adviseOnCredentials(
      clean(server, fault.message, fault.message.length, findings),
      server.release?.missing,
    );
    return { fault: new Fault(fault.code, message), hasRun: true };
  } catch (error) {
    return { fault: error instanceof Fault ? error : new Fault(fault.code, 'The call failed.'), hasRun: true };
  }
}

export function notAvailable(ask: Ask): Fault {
  const nouns = { 'tools/call': 'tool', 'prompts/get': 'prompt', 'resources/read': 'resource' };
  let noun = ask.method === 'completion/complete' ? ask.of : nouns[ask.method];
  if (noun === 'template') noun = 'resource';
  return new Fault('not_found', `No ${noun} "${ask.key}" is available to you. Call ${noun}s/list to see which are.`);
}
