// Everything that one isolate says in words passes here, and leaves masked, cut to length and limited in rate.
import { createMasker, Fault, type FaultCode } from '@fusegate/sdk/contracts';
import { withoutStack } from '../protocol/describe-error.ts';
import { createLogBudget } from '../protocol/log-budget.ts';
import { MAX_TEXT_CHARS, splitHead } from '../protocol/records.ts';
import type { ConnectorFetch, ConnectorOutput } from './observer.ts';

export type Output = Pick<ConnectorOutput, 'source' | 'level' | 'text' | 'callId'>;

export interface Audience {
  onOutput(output: Output): void;
  onFetch?: (fetch: Pick<ConnectorFetch, 'method' | 'origin' | 'callId'>) => void;
}

const MAX_LINE_CHARS = 8192;
const MAX_REASON_CHARS = 500;
const MAX_METHOD_CHARS = 32;

export class Reporter {
  readonly #audience: Audience;
  readonly #mask: (text: string) => string;
  readonly #spendLine: () => number;

  constructor(audience: Audience, secrets: Record<string, string>, linesPerSecond: number) {
    this.#audience = audience;
    this.#mask = createMasker(Object.values(secrets));
    // The guest keeps to the limit itself. Its seconds do not line up with ours, hence the slack.
    this.#spendLine = createLogBudget(2 * (linesPerSecond + 1));
  }

  print(output: Output): void {
    if (this.#spendLine() >= 0) this.#audience.onOutput({ ...output, text: this.clean(output.text) });
  }

  /** `request` is the text of a request's record. Throws if its head is malformed. */
  noteFetch(request: string, callId: string | undefined): void {
    if (!this.#audience.onFetch) return;
    const { method, url }: Record<string, unknown> = JSON.parse(splitHead(request.slice(0, MAX_TEXT_CHARS))[0]);
    // Masked first: parsing would change the case of a secret in the host's name.
    const origin = URL.parse(this.clean(String(url)))?.origin ?? 'null';
    this.#audience.onFetch({ method: this.clean(String(method)).slice(0, MAX_METHOD_CHARS), origin, callId });
  }

  /** A Fault that is fit for an agent: no secret and no stack frame. */
  explain(code: FaultCode, summary: string, description: string): Fault {
    return new Fault(code, `${summary}: ${withoutStack(this.clean(description)).slice(0, MAX_REASON_CHARS)}`);
  }

  /** The last cut comes after masking, so that it cannot leave half of a secret showing. */
  clean(text: string): string {
    return this.#mask(text.slice(0, MAX_TEXT_CHARS)).slice(0, MAX_LINE_CHARS);
  }
}
