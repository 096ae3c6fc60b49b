// Puts a request that failed into words that say what to do next.
import * as z from 'zod';
import { Fault, FAULT_STATUS, type FaultCode } from '../contracts/fault.ts';

/** Who was asked. Only a sign-in has `renew`. */
interface Asked {
  url: string;
  renew?: unknown;
}

export const failureSchema = z.object({
  code: z
    .custom<FaultCode>((code) => typeof code === 'string' && Object.hasOwn(FAULT_STATUS, code))
    .optional()
    .catch(undefined),
  message: z.string(),
  violations: z.array(z.string()).default([]),
});
type Failure = z.infer<typeof failureSchema>;

export function unreachable(url: string, error: unknown): Fault {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const reason = cause instanceof Error ? cause.message || cause.name : String(cause);
  return new Fault(
    'unavailable',
    `No answer from ${url} (${reason}). Check that Fusegate runs there, or set its URL with "mcpfusion remote URL".`,
    { cause },
  );
}

export function explainDeploy({ url, renew }: Asked, status: number, failure: Failure | undefined): Fault | undefined {
  if (status === 404) {
    return new Fault('not_found', `${url} knows no such server. Check the URL and the id with "mcpfusion remote".`);
  }
  if (renew) return undefined;
  if (status === 401) {
    return new Fault(
      'unauthenticated',
      'The token was refused: it is wrong, expired, revoked or not a deploy token. ' +
        'See which is in use with "mcpfusion token".',
    );
  }
  if (status !== 403) return undefined;
  return new Fault(
    'forbidden',
    `The token may not deploy to this server.${failure ? ` ${failure.message}` : ''}\n` +
      'Save the deploy token of the right server with "mcpfusion token TOKEN", which also sets its id.',
  );
}

export function refusal({ url }: Asked, { status, headers }: Response, failure: Failure | undefined): Fault {
  if (status >= 300 && status < 400) {
    return new Fault(
      'bad_setting',
      `${url} redirects to ${headers.get('location') ?? 'another address'}, and the token is never sent along a ` +
        'redirect. Set the final URL with "mcpfusion remote URL".',
    );
  }
  if (!failure) return new Fault('unavailable', `${url} answered with HTTP ${status} and gave no reason.`);
  const message = [failure.message, ...failure.violations.map((violation) => `  - ${violation}`)].join('\n');
  return new Fault(failure.code ?? (status === 422 ? 'bundle_rejected' : 'bad_request'), message);
}
