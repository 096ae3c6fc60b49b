// Turns what a handler returned into its answer. Data reaches the agent only through the Presenter, if there is one.
import { dropHidden } from '../model/hidden.ts';
import type { Presenter } from '../presenter/presenter.ts';
import { compileSchema } from '../presenter/schema.ts';
import { escapeAttribute, toJson } from '../response/markup.ts';
import { parseIfJson, textsOf } from '../response/read.ts';
import { DataResponse, success, textResponse, ToolResponse } from '../response/response.ts';
import { isBuilt } from '../response/tool-error.ts';
import { isRecord } from '../values.ts';
import type { ParameterType } from './parameters.ts';
import type { ToolSpec } from './tool.ts';

type Answer = (value: unknown, ctx: unknown) => ToolResponse;

/** Without a Presenter, the `hidden` names are still dropped. */
export function compilePresentation(presenter: Presenter | undefined, hidden: ReadonlySet<string> = new Set()): Answer {
  const present: Answer = presenter
    ? (data, ctx) => presenter.make(data, ctx)
    : (data) => (typeof data === 'object' ? textResponse(toJson(dropHidden(data, hidden))) : success(data));

  return (value, ctx) => {
    if (value instanceof DataResponse && (presenter || hidden.size > 0)) {
      const response = present(value.data, ctx);
      return value.structuredContent ? withStructure(response) : response;
    }
    if (isBuilt(value)) return value.build();
    // As data it would be a success, and an HTTP client's error carries the request's headers.
    if (value instanceof Error) throw value;
    return value === undefined || value === null || value === '' ? success() : present(value, ctx);
  };
}

export function compileAnswer({ id, presenter, models, output, invalidates }: ToolSpec): Answer {
  const hidden = models.flatMap((model) => [...compileSchema(model.name, model, false).hidden]);
  const present = compilePresentation(presenter, new Set(hidden));
  if (!output && invalidates.length === 0) return present;
  const text = `<cache_invalidation cause="${id}" domains="${escapeAttribute(invalidates.join(', '))}" />`;

  return (value, ctx) => {
    const presented = present(value, ctx);
    const response = output && !presented.isError ? conform(presented, output) : presented;
    if (response.isError || invalidates.length === 0) return response;
    return new ToolResponse([{ type: 'text', text }, ...response.content], false, response.structuredContent);
  };
}

/** Structured content is read back from the data block, so it holds nothing that the block does not. */
function withStructure(response: ToolResponse): ToolResponse {
  const data = parseIfJson(textsOf(response)[0]);
  if (!isRecord(data)) throw new TypeError('A tool with an output schema must answer with an object.');
  return new ToolResponse(response.content, false, data);
}

function conform(response: ToolResponse, output: ParameterType): ToolResponse {
  // Clients refuse a success without structured content, so a warning has to travel as an error.
  if (textsOf(response)[0]?.startsWith('<tool_error')) return new ToolResponse(response.content, true);
  const structured = response.structuredContent ? response : withStructure(response);
  if (output.accepts(structured.structuredContent)) return structured;
  const [problem] = output.problems?.(structured.structuredContent) ?? [];
  throw new TypeError(
    `The result breaks its output schema at "${problem?.path.join('.') || '(root)'}". ${problem?.message}`,
  );
}
