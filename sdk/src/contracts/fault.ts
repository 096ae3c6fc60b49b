/** Every error code that Fusegate gives a caller, with the HTTP status it travels under. */
export const FAULT_STATUS = {
  bad_request: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  account_required: 403,
  conflict: 409,
  too_large: 413,
  unsupported_media_type: 415,
  bundle_rejected: 422,
  dlp_blocked: 422,
  rate_limited: 429,
  repeated_failure: 429,
  circuit_open: 503,
  // A call that a person must approve. Agents get these as tool errors too.
  call_awaits_approval: 403,
  call_denied: 403,
  call_approval_used: 409,
  too_many_waiting_calls: 429,
  internal: 500,
  unavailable: 503,
  bad_setting: 500,
  egress_denied: 403,
  egress_failed: 502,
  // A call that reached the sandbox and failed there. Agents get these as tool errors.
  connector_failed: 502,
  deadline_exceeded: 504,
  cpu_limit_exceeded: 502,
  memory_limit_exceeded: 502,
  rss_limit_exceeded: 502,
  request_limit_exceeded: 502,
  timer_limit_exceeded: 502,
  result_too_deep: 502,
  too_many_calls: 503,
  cancelled: 499,
  database_failed: 502,
  result_too_large: 502,
  result_invalid: 502,
  outcome_unknown: 502,
} as const;

/** A stable name for what went wrong. Branch on this, never on a message. */
export type FaultCode = keyof typeof FAULT_STATUS;

/** A failure whose message is fit for the caller. Its `cause` is for the log only. */
export class Fault extends Error {
  override readonly name = 'Fault';
  readonly code: FaultCode;
  /** Set only when nothing ran, so that trying again after this long is safe. */
  readonly retryAfterMs: number | undefined;

  constructor(code: FaultCode, message: string, options: { cause?: unknown; retryAfterMs?: number } = {}) {
    super(message, options);
    this.code = code;
    this.retryAfterMs = options.retryAfterMs;
  }
}
