// Everything that one isolate says in words passes here, and leaves masked, cut to length and limited in rate.
import { createMasker, Fault, type FaultCode } from '@fusegate/sdk/contracts';
import { withoutStack } from '../protocol/describe-error.ts';
import { createLogBudget } from '../protocol/log-budget.ts';
import { MAX_TEXT_CHARS } from '../protocol/records.ts';
import type { ConnectorOutput } from './observer.ts';

export type Output = Pick<ConnectorOutput, 'source' | 'level' | 'text' | 'callId'>;

const MAX_LINE_CHARS = 8192;
const MAX_REASON_CHARS = 500;

export class Reporter {
  readonly #onOutput: (output: Output) => void;
  readonly #mask: (text: string) => string;
  readonly #spendLine: () => number;

  constructor(onOutput: (output: Output) => void, secrets: Record<string, string>, linesPerSecond: number) {
    this.#onOutput = onOutput;
    this.#mask = createMasker(Object.values(secrets));
    // The guest keeps to the limit itself. Its seconds do not line up with ours, hence the slack.
    this.#spendLine = createLogBudget(2 * (linesPerSecond + 1));
  }

  print(output: Output): void {
    if (this.#spendLine() >= 0) this.#onOutput({ ...output, text: this.clean(output.text) });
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
