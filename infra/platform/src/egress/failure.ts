import { Fault } from '@fusegate/sdk/contracts';

export function codeOf(error: unknown): string {
  if (!(error instanceof Error)) return 'aborted';
  if (error.name === 'TimeoutError') return 'ETIMEDOUT';
  return 'code' in error && typeof error.code === 'string' ? error.code : 'aborted';
}

/** Tells only an error's code: a socket's own message names the address behind the host. */
export function toEgressFault(error: unknown, host: string): Fault {
  if (error instanceof Fault) return error;
  const code = codeOf(error);
  let reason = code === 'UND_ERR_INVALID_ARG' ? 'a header or the method is not valid' : code;
  if (/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code)) {
    reason += '. The operator can trust its certificate authority with FUSEGATE_EGRESS_CA_FILE';
  }
  return new Fault('egress_failed', `The request to ${host} failed: ${reason}.`, { cause: error });
}

/** For a wait that takes no signal of its own. */
export function orAbort<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal.reason);
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort);
    void work.then(resolve, reject).then(() => signal.removeEventListener('abort', onAbort));
  });
}
