import type { TextContent, ToolResult } from '../contracts/connector.ts';

/**
 * A finished answer, sent unchanged when a handler returns it. It is known by its class, never by its shape: a row
 * that happens to have a `content` column is data, and goes through the Presenter.
 */
export class ToolResponse implements ToolResult {
  declare readonly content: TextContent[];
  declare readonly isError?: boolean;

  constructor(content: TextContent[], isError = false) {
    this.content = content;
    if (isError) this.isError = true;
  }

  /** Gives this same answer, so that a chain may end with or without `.build()`. */
  build(): this {
    return this;
  }
}

export function textResponse(text: string, isError = false): ToolResponse {
  return new ToolResponse([{ type: 'text', text }], isError);
}
