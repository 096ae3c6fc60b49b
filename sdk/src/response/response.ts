import type { Content, ToolResult } from '../contracts/connector.ts';
import { toJson } from './markup.ts';

/**
 * A finished answer, sent unchanged when a handler returns it. It is known by its class, never by its shape: a row
 * that happens to have a `content` column is data, and goes through the Presenter.
 */
export class ToolResponse implements ToolResult {
  declare readonly content: Content[];
  declare readonly isError?: boolean;
  declare readonly structuredContent?: Record<string, unknown>;

  constructor(content: Content[], isError = false, structuredContent?: Record<string, unknown>) {
    this.content = content;
    if (isError) this.isError = true;
    if (structuredContent) this.structuredContent = structuredContent;
  }

  /** Gives this same answer, so that a chain may end with or without `.build()`. */
  build(): this {
    return this;
  }
}

export function textResponse(text: string, isError = false): ToolResponse {
  return new ToolResponse([{ type: 'text', text }], isError);
}

/** An answer that remembers its data, so that wrapping a row in {@link success} is no way around a Presenter. */
export class DataResponse extends ToolResponse {
  readonly #data: object;

  constructor(data: object, structured: boolean) {
    const text = toJson(data);
    super([{ type: 'text', text }], false, structured ? JSON.parse(text) : undefined);
    this.#data = data;
  }

  get data(): object {
    return this.#data;
  }
}

/** Answers with a string as it is, with `OK` for nothing, and otherwise with JSON. A tool's Presenter still strips objects. */
export function success(value?: unknown): ToolResponse {
  if (value === undefined || value === null || value === '') return textResponse('OK');
  if (typeof value === 'object') return new DataResponse(value, false);
  return textResponse(typeof value === 'string' ? value : toJson(value));
}

/** Like {@link success}, and also sends the object as `structuredContent`. */
export function successStructured(value: object): ToolResponse {
  if (Array.isArray(value)) throw new TypeError('successStructured() takes an object. Wrap the array in one.');
  return new DataResponse(value, true);
}
