import { escapeAttribute, escapeText } from './markup.ts';
import { textResponse, ToolResponse } from './response.ts';

interface ToolErrorOptions {
  message: string;
  /** What the agent should do next. */
  suggestion?: string;
  availableActions?: readonly string[];
  details?: Record<string, string | number | boolean | null>;
  /** In seconds. */
  retryAfter?: number;
  /** A warning is not marked as an error. */
  severity?: 'warning' | 'error' | 'critical';
}

/** Builds an error that tells the agent what went wrong and how to recover. */
export function toolError(code: string | undefined, options: ToolErrorOptions): ToolResponse {
  const { message, suggestion, availableActions = [], details = {}, retryAfter, severity } = options;
  const attribute = (name: string, value?: string): string => (value ? ` ${name}="${escapeAttribute(value)}"` : '');
  const element = (tag: string, text: unknown): string => `  <${tag}>${escapeText(String(text))}</${tag}>`;
  const detailLines = Object.entries(details).map(
    ([key, value]) => `    <detail key="${escapeAttribute(key)}">${escapeText(String(value))}</detail>`,
  );

  const lines = [`<tool_error${attribute('code', code)}${attribute('severity', severity)}>`];
  lines.push(element('message', message));
  if (suggestion) lines.push(element('recovery', suggestion));
  if (availableActions.length > 0) lines.push(element('available_actions', availableActions.join(', ')));
  if (detailLines.length > 0) lines.push('  <details>', detailLines.join('\n'), '  </details>');
  if (retryAfter !== undefined) lines.push(element('retry_after', `${retryAfter} seconds`));
  lines.push('</tool_error>');
  return textResponse(lines.join('\n'), severity !== 'warning');
}

/** An error that has only a message, and perhaps a code. */
export function error(message: string, code?: string): ToolResponse {
  return toolError(code, { message });
}

/** The chained form of {@link toolError}. A handler may return it or throw it, with or without `.build()`. */
export class ToolError extends Error {
  override readonly name = 'ToolError';
  readonly code: string;
  private readonly options: ToolErrorOptions;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
    this.options = { message };
  }

  /** What the agent should do next. */
  suggest(suggestion: string): this {
    return this.set({ suggestion });
  }

  /** Tools that the agent can call instead. */
  actions(...availableActions: string[]): this {
    return this.set({ availableActions });
  }

  details(details: ToolErrorOptions['details']): this {
    return this.set({ details });
  }

  retryAfter(seconds: number): this {
    return this.set({ retryAfter: seconds });
  }

  warning(): this {
    return this.set({ severity: 'warning' });
  }

  critical(): this {
    return this.set({ severity: 'critical' });
  }

  build(): ToolResponse {
    return toolError(this.code, this.options);
  }

  private set(options: Partial<ToolErrorOptions>): this {
    Object.assign(this.options, options);
    return this;
  }
}

/** Whether `value` is an answer, or an error that builds one. */
export function isBuilt(value: unknown): value is ToolResponse | ToolError {
  return value instanceof ToolResponse || value instanceof ToolError;
}
