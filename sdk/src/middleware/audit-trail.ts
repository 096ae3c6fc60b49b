import { sha256 } from '../auth/sha256.ts';
import { textsOf } from '../response/read.ts';
import type { ToolResponse } from '../response/response.ts';
import { isBuilt } from '../response/tool-error.ts';
import type { BaseContext } from '../tool/context.ts';
import { InputNeeded } from '../tool/questions.ts';
import { canonicalJson } from '../values.ts';
import { nameMiddleware, type BuiltIn } from './middleware.ts';

/** One call, without its arguments. */
export interface AuditEvent {
  type: 'security.audit';
  tool: string;
  action: string;
  identity: Record<string, unknown>;
  /** `sha256:` and the digest of the arguments as JSON with sorted keys. */
  argsHash?: string;
  status: 'success' | 'error' | 'rate_limited' | 'firewall_blocked' | 'input_required';
  durationMs: number;
  /** When the call began, in milliseconds since 1970. */
  timestamp: number;
}

/** See {@link auditTrail}. */
export interface AuditTrailOptions<Ctx> {
  /** Awaited before the reply. If it fails, that is logged and the answer stands, as the call has already run. */
  sink: (event: AuditEvent) => unknown;
  /** True unless set. */
  hashArgs?: boolean;
  /** Runs after the call, so it sees what later middleware added. Unless set, the principal's kind, id and tenant. */
  extractIdentity?: (ctx: Ctx & BaseContext) => Record<string, unknown>;
  /** Replaces the `tool` of each event. */
  toolName?: string;
}

/** Emits one event for each call that reaches it. Put it first, so that it sees what other middleware refuses. */
export function auditTrail<Ctx = unknown>(options: AuditTrailOptions<Ctx>): BuiltIn<Ctx> {
  const { sink, hashArgs = true, extractIdentity, toolName } = options;
  if (typeof sink !== 'function') throw new TypeError('auditTrail needs a sink function.');

  function identify(ctx: Ctx & BaseContext): Record<string, unknown> {
    const { kind, id, tenantId } = ctx.principal;
    try {
      if (extractIdentity) return extractIdentity(ctx);
    } catch {
      // A refused call lacks the fields that sign-in would have added, and must be recorded all the same.
    }
    return { kind, id, tenantId };
  }

  return nameMiddleware<BuiltIn<Ctx>>('auditTrail', async (ctx, args, next) => {
    const timestamp = Date.now();
    const digest = hashArgs && { argsHash: `sha256:${await sha256(canonicalJson(args))}` };
    let status: AuditEvent['status'] = 'error';
    try {
      const response = await next();
      status = statusOf(response);
      return response;
    } catch (error) {
      if (isBuilt(error)) status = statusOf(error.build());
      if (error instanceof InputNeeded) status = 'input_required';
      throw error;
    } finally {
      const [tool = '', action = 'default'] = ctx.mcp.name.split('.');
      const call = { tool: toolName ?? tool, action, identity: identify(ctx), ...digest };
      try {
        await sink({ type: 'security.audit', ...call, status, durationMs: Date.now() - timestamp, timestamp });
      } catch (error) {
        console.error('auditTrail: the sink failed.', error);
      }
    }
  });
}

function statusOf(response: ToolResponse): AuditEvent['status'] {
  if (!response.isError) return 'success';
  const code = /^<tool_error code="(\w+)"/.exec(textsOf(response)[0] ?? '')?.[1];
  return code === 'RATE_LIMITED' ? 'rate_limited' : code === 'INPUT_REJECTED' ? 'firewall_blocked' : 'error';
}
