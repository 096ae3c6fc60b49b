// Asking the client for input. A question that has no answer yet ends the run; the client answers, and the call runs
// again from its start. Answers come from the client, so each is checked, and one that does not fit is asked again.
import { missingCapabilities } from '../contracts/capabilities.ts';
import type { Call, CallFailure, Content, InputRequired } from '../contracts/connector.ts';
import { parseIfJson } from '../response/read.ts';
import { isRecord } from '../values.ts';
import { compileJsonSchema } from './json-schema.ts';

type Request = InputRequired['inputRequests'][string];

/** A form for the user, described by a flat JSON Schema, or a page for the user to visit. */
export type ElicitParams = { message: string } & (
  | {
      mode?: 'form';
      requestedSchema: { type: 'object'; properties: Record<string, object>; required?: readonly string[] };
    }
  | { mode: 'url'; url: string }
);

/** What the user did with a form. Accepted `content` has been checked against the form's schema. */
export type Elicited<Form> = { action: 'accept'; content: Form } | { action: 'decline' | 'cancel' };

/** A request to the client's language model, as MCP defines it. */
export interface SampleParams {
  messages: readonly { role: 'user' | 'assistant'; content: Content }[];
  maxTokens: number;
  systemPrompt?: string;
  [option: string]: unknown;
}

/** The reply of the client's language model. */
export interface Sampled {
  role: 'user' | 'assistant';
  content: Content;
  model: string;
  stopReason?: string;
}

/** Ends a run that has to wait for the client. Let it pass through any `catch`. */
export class InputNeeded extends Error {
  override readonly name = 'InputNeeded';
}

const MISSING_CAPABILITY = -32021;

export class Questions {
  private readonly call: Call;
  private readonly given: Map<string, unknown>;
  private readonly answered = new Map<string, unknown>();
  private readonly open = new Map<string, Request>();

  constructor(call: Call) {
    this.call = call;
    // The client sends only the latest round's answers. The earlier ones ride in `requestState`, and stand.
    const earlier = parseIfJson(call.requestState);
    this.given = new Map(Object.entries({ ...call.inputResponses, ...(isRecord(earlier) && earlier) }));
  }

  ask<Answer>(key: string, request: Request): Promise<Answer> {
    const answer = readAnswer(request, this.given.get(key));
    if (answer) {
      this.answered.set(key, answer);
      // `readAnswer` has checked the form that the caller's method promises.
      return Promise.resolve(answer as Answer);
    }
    this.open.set(key, request);
    const waiting = Promise.reject(new InputNeeded(`The client has yet to answer "${key}".`));
    // Of several questions asked together, only the first may ever be awaited.
    waiting.catch(() => {});
    return waiting;
  }

  /** What to reply while a question is open. */
  reply(): InputRequired | CallFailure | undefined {
    if (this.open.size === 0) return undefined;
    const { capabilities } = this.call;
    const requiredCapabilities = capabilities && missingCapabilities([...this.open.values()], capabilities);
    if (requiredCapabilities) {
      const message = `This call needs a client that supports ${Object.keys(requiredCapabilities).join(' and ')}.`;
      return { error: { code: MISSING_CAPABILITY, message, data: { requiredCapabilities } } };
    }
    return {
      resultType: 'input_required',
      inputRequests: Object.fromEntries(this.open),
      requestState: JSON.stringify(Object.fromEntries(this.answered)),
    };
  }
}

function readAnswer({ method, params }: Request, answer: unknown): object | undefined {
  if (!isRecord(answer)) return undefined;
  switch (method) {
    case 'elicitation/create': {
      const { action, content = {} } = answer;
      if (action === 'decline' || action === 'cancel') return { action };
      if (action !== 'accept' || !isRecord(content)) return undefined;
      const schema = isRecord(params?.requestedSchema) ? params.requestedSchema : {};
      const asked = Object.entries(content).filter(([key]) => Object.hasOwn(Object(schema.properties), key));
      const form = Object.fromEntries(asked);
      return compileJsonSchema(schema)(form) ? { action, content: form } : undefined;
    }
    case 'sampling/createMessage':
      return typeof answer.content === 'object' && answer.content !== null ? answer : undefined;
    case 'roots/list': {
      const { roots } = answer;
      return Array.isArray(roots) && roots.every((root) => typeof root?.uri === 'string') ? { roots } : undefined;
    }
  }
}
