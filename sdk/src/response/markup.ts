// Agents tell instructions from data by the tags around them. Whatever passes through here can neither close one of
// those tags nor open one.

/** A `<` that starts one of the framework's blocks, however it is spaced or cased. */
const BLOCK_START =
  /<(?=[\s/\p{Cf}]*(?:ui_passthrough|llm_directives|domain_rules|action_suggestions|tool_error|validation_error|cache_invalidation|(?:dataset|visual_context|system_guidance)\b))/giu;

/** The ampersand is last, as it must be the last to be restored. */
const ENTITIES: Record<string, string> = {
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&apos;',
  '\n': '&#10;',
  '&': '&amp;',
};

export function escapeText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
}

export function escapeAttribute(text: string): string {
  return text.replace(/[&<>"'\n]/g, (character) => ENTITIES[character] ?? character);
}

export function unescapeAttribute(text: string): string {
  return Object.entries(ENTITIES).reduce((plain, [character, entity]) => plain.replaceAll(entity, character), text);
}

/** For Markdown, code and diagrams, which full escaping would break: only the framework's own tags are escaped. */
export function escapeBlockTags(text: string): string {
  return text.includes('<') ? text.replace(BLOCK_START, '&lt;') : text;
}

/** Indented JSON that holds none of the framework's tags, yet parses back to the same value. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value, null, 2) ?? 'null';
  return json.includes('<') ? json.replace(BLOCK_START, '\\u003c') : json;
}

/** Later lines of an item are indented, so that data cannot start an item of its own. */
export function bullets(items: readonly string[]): string {
  return items.map((item) => `- ${String(item).replace(/\r\n?|\n/g, '\n  ')}`).join('\n');
}

export function listBlock(
  tag: 'llm_directives' | 'domain_rules' | 'action_suggestions',
  items: readonly string[],
): string {
  return items.length === 0 ? '' : `<${tag}>\n${escapeBlockTags(bullets(items))}\n</${tag}>`;
}
