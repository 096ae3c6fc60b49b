// What a connector sends is outside data: the code that made it may be hostile. What leaves here has been parsed,
// checked, masked and screened, and the caller serialises it anew, so no byte of a guest's reaches a client unread.
import { parseResult } from '@fusegate/sandbox';
import { Fault, type Call, type CallFailure, type CallNotice } from '@fusegate/sdk/contracts';
import type { Server } from '../directory/servers.ts';
import { nestsDeeperThan } from '../json.ts';
import { adviseOnCredentials } from '../services/credentials.ts';
import { ADVICE, applyDlp } from './dlp/apply.ts';
import type { Finding } from './dlp/screen.ts';
import { mapMessage } from './map-text.ts';
import { noticeSchema, readAnswer, type Answer, type Completed } from './shapes.ts';

export const MAX_RESULT_LEVELS = 100;

function parse(sent: string): unknown {
  let value: unknown;
  try {
    value = parseResult(sent);
  } catch {
    throw new Fault('result_invalid', 'The call ran, but its result is not JSON. Its author must fix this.');
  }
  if (!nestsDeeperThan(value, MAX_RESULT_LEVELS)) return value;
  const message = `The call ran, but its result nests deeper than ${MAX_RESULT_LEVELS} levels. Its author must fix this.`;
  throw new Fault('result_too_deep', message);
}

/** Masks the server's secrets in a message on its way out, then applies its DLP rules. */
export function clean<Message>(server: Server, message: Message, chars: number, findings: Finding[]): Message {
  const { mask, maskSteps = 0 } = server.release ?? {};
  const masked = mask
    ? server.allowance.run({
        chars,
        steps: chars * maskSteps,
        advice: ADVICE.results,
        work: () => mapMessage(message, mask),
      })
    : message;
  return applyDlp(server, { side: 'results', chars, findings, rewrite: (map) => mapMessage(masked, map) }) ?? masked;
}

function withAdvice({ release }: Server, answer: Completed | CallFailure): Answer {
  if (!release?.missing.length) return answer;
  if ('error' in answer) answer.error.message = adviseOnCredentials(answer.error.message, release.missing);
  else if (answer.result.isError && Array.isArray(answer.result.content)) {
    const [first] = answer.result.content;
    if (first?.type === 'text') first.text = adviseOnCredentials(first.text, release.missing);
  }
  return answer;
}

/** The sandbox has already capped the size of `sent`. */
export function guardResult(server: Server, method: Call['method'], sent: string, findings: Finding[]): Answer {
  const answer = readAnswer(method, parse(sent));
  if (!answer) {
    throw new Fault(
      'result_invalid',
      `The call ran, but its result is not one of ${method}. Its author must fix this.`,
    );
  }
  if (!('inputRequests' in answer)) return withAdvice(server, clean(server, answer, sent.length, findings));
  // The state is encrypted before it leaves, and must come back as it was.
  return { ...answer, inputRequests: clean(server, answer.inputRequests, sent.length, findings) };
}

/** A notice that is malformed or blocked is dropped. */
export function guardNotice(server: Server, sent: string, findings: Finding[]): CallNotice | undefined {
  try {
    return clean(server, noticeSchema.parse(parse(sent)), sent.length, findings);
  } catch {
    return undefined;
  }
}
