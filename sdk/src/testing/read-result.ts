// Reads an answer back from the text that an agent would get, so a test sees nothing that did not cross the wire.
import type { ToolResult } from '../contracts/connector.ts';

/** A UI block, as it was sent. */
export interface SentUiBlock {
  type: string;
  content: string;
  meta?: { title?: string; width?: string; priority?: number };
}

/** A tool's answer, taken apart. */
export interface TestResult<Data = unknown> {
  /** The parsed data block, or its text if it is not JSON. On an error, the error's text. */
  data: Data;
  systemRules: string[];
  uiBlocks: SentUiBlock[];
  isError: boolean;
  rawResponse: ToolResult;
}

const ENTITIES: Record<string, string> = { '&lt;': '<', '&gt;': '>', '&quot;': '"', '&apos;': "'", '&amp;': '&' };

function readData(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return text;
  }
}

function readRules(text: string): string[] {
  const list = /^<domain_rules>\n- (.*)\n<\/domain_rules>$/s.exec(text)?.[1];
  return list?.split('\n- ').map((rule) => rule.replaceAll('\n  ', '\n')) ?? [];
}

function readUiBlock(text: string): SentUiBlock[] {
  const [, attributes, content] = /^<ui_passthrough ([^>]*)>\n(.*)\n<\/ui_passthrough>$/s.exec(text) ?? [];
  if (attributes === undefined || content === undefined) return [];
  const { type, ...meta } = Object.fromEntries(
    Array.from(attributes.matchAll(/(\w+)="([^"]*)"/g), ([, name, value = '']) => [
      name,
      name === 'priority' ? Number(value) : value.replace(/&\w+;/g, (entity) => ENTITIES[entity] ?? entity),
    ]),
  );
  return [{ type, content, ...(Object.keys(meta).length > 0 && { meta }) }];
}

export function readResult(rawResponse: ToolResult): TestResult {
  const texts = rawResponse.content.flatMap((block) => (block.type === 'text' ? block.text : []));
  if (rawResponse.isError) return { data: texts.join('\n'), systemRules: [], uiBlocks: [], isError: true, rawResponse };
  const [data, ...blocks] = texts.length > 1 && texts[0]?.startsWith('<cache_invalidation ') ? texts.slice(1) : texts;
  return {
    data: readData(data),
    systemRules: blocks.flatMap(readRules),
    uiBlocks: blocks.flatMap(readUiBlock),
    isError: false,
    rawResponse,
  };
}
