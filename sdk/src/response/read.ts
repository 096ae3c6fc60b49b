// Takes an answer apart again. It reads the blocks as they are sent, so what it reports is what an agent would get.
import type { ToolResult } from '../contracts/connector.ts';
import type { UiBlock, UiMeta } from '../presenter/ui.ts';
import { unescapeAttribute } from './markup.ts';

/** The layers of an answer. */
export interface Perception {
  /** The data block, parsed if it is JSON. For an error, the error's text. */
  data: unknown;
  systemRules: string[];
  uiBlocks: UiBlock[];
}

/** Each block that is not data, with its tag. */
const TAGGED = /^<(ui_passthrough|llm_directives|domain_rules|action_suggestions|cache_invalidation)\b/;

export function textsOf({ content }: ToolResult): string[] {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : []));
}

/** The texts of an answer by their tag, and under `data` those that have none. */
export function groupBlocks(result: ToolResult): (tag: string) => string[] {
  const texts = textsOf(result);
  return (tag) => texts.filter((text) => (TAGGED.exec(text)?.[1] ?? 'data') === tag);
}

/** What stands between a block's first and last line. */
export function bodyOf(block: string): string {
  return block.slice(block.indexOf('\n') + 1, block.lastIndexOf('\n'));
}

export function readResponse(result: ToolResult): Perception {
  if (result.isError) return { data: textsOf(result).join('\n'), systemRules: [], uiBlocks: [] };
  const blocks = groupBlocks(result);
  return {
    data: parseIfJson(blocks('data')[0]),
    systemRules: blocks('domain_rules').flatMap(readBullets),
    uiBlocks: blocks('ui_passthrough').map(readUi),
  };
}

export function parseIfJson(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return text;
  }
}

function readBullets(block: string): string[] {
  return `\n${bodyOf(block)}`
    .split('\n- ')
    .slice(1)
    .map((item) => item.replaceAll('\n  ', '\n'));
}

function readUi(block: string): UiBlock {
  const opening = block.slice(0, block.indexOf('\n'));
  const [type = '', title, width, priority] = ['type', 'title', 'width', 'priority'].map((name) => {
    const value = new RegExp(` ${name}="([^"]*)"`).exec(opening)?.[1];
    return value && unescapeAttribute(value);
  });
  const meta: UiMeta = {
    ...(title && { title }),
    ...(width && { width }),
    ...(priority && { priority: Number(priority) }),
  };
  return { type, content: bodyOf(block), ...(Object.keys(meta).length > 0 && { meta }) };
}
