import { bullets, escapeAttribute, escapeBlockTags, toJson } from '../response/markup.ts';

/** Hints for the client that shows a block. */
export interface UiMeta {
  title?: string;
  width?: string;
  priority?: number;
}

/** Something drawn by the connector, for the agent to pass on unchanged. */
export interface UiBlock {
  type: string;
  content: string;
  meta?: UiMeta;
}

function block(type: string, content: string, meta?: UiMeta): UiBlock {
  return meta ? { type, content, meta } : { type, content };
}

/** The fence is longer than any run of backticks inside it, so the code cannot end it. */
function fenced(language: string, code: string, meta?: UiMeta): UiBlock {
  const longest = (code.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return block(language, `${fence}${language.replace(/[\s`]/g, '')}\n${code}\n${fence}`, meta);
}

function tableRow(cells: readonly unknown[]): string {
  const texts = cells.map((cell) => (typeof cell === 'string' ? cell : (JSON.stringify(cell ?? undefined) ?? '')));
  return `| ${texts.map((text) => text.replace(/[\\|]/g, '\\$&').replace(/[\r\n]+/g, ' ')).join(' | ')} |`;
}

/** Makes the blocks that a Presenter's `.ui` returns. */
export const ui = {
  markdown: (text: string, meta?: UiMeta): UiBlock => block('markdown', text, meta),
  summary: (text: string, meta?: UiMeta): UiBlock => block('summary', `📊 **Summary**: ${text}`, meta),
  table: (headers: readonly string[], rows: readonly (readonly unknown[])[], meta?: UiMeta): UiBlock =>
    block('markdown', [headers, headers.map(() => '---'), ...rows].map(tableRow).join('\n'), meta),
  list: (items: readonly string[], meta?: UiMeta): UiBlock => block('markdown', bullets(items), meta),
  json: (value: unknown, meta?: UiMeta): UiBlock => fenced('json', toJson(value), meta),
  codeBlock: (language: string, code: string, meta?: UiMeta): UiBlock => fenced(language, code, meta),
  mermaid: (source: string, meta?: UiMeta): UiBlock => fenced('mermaid', source, meta),
  echarts: (config: object, meta?: UiMeta): UiBlock => fenced('echarts', toJson(config), meta),
};

export function renderUi({ type, content, meta }: UiBlock): string {
  if (!content) return '';
  const attributes = Object.entries({ type, title: meta?.title, width: meta?.width, priority: meta?.priority })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}="${escapeAttribute(String(value))}"`);
  return `<ui_passthrough ${attributes.join(' ')}>\n${escapeBlockTags(String(content))}\n</ui_passthrough>`;
}
