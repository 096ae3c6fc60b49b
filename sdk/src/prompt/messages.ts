import type { Content } from '../contracts/connector.ts';
import { ui } from '../presenter/ui.ts';
import { content } from '../response/content.ts';
import { bodyOf, groupBlocks, parseIfJson } from '../response/read.ts';
import type { ToolResponse } from '../response/response.ts';

/** One message of a prompt. */
export interface Message {
  role: 'user' | 'assistant';
  content: Content;
}

function message(role: Message['role'], body: string | Content): Message {
  return { role, content: typeof body === 'string' ? content.text(body) : body };
}

/** The bodies have been escaped by the Presenter. */
function wrap(tag: string, bodies: string[]): string {
  return bodies.length === 0 ? '' : `<${tag}>\n${bodies.join('\n')}\n</${tag}>`;
}

/** Makes the messages of a prompt. */
export const PromptMessage = {
  /** MCP has no system role, so this is sent as the user's. */
  system: (text: string): Message => message('user', text),
  user: (body: string | Content): Message => message('user', body),
  assistant: (body: string | Content): Message => message('assistant', body),

  /** What `presenter.make(data)` gave, as up to three messages: its rules, its data and UI, and its guidance. */
  fromView(view: ToolResponse): Message[] {
    const blocks = groupBlocks(view);
    const bodies = (tag: string): string[] => blocks(tag).map(bodyOf);
    const data = blocks('data').map((text) => ui.json(parseIfJson(text)).content);
    return [
      wrap('domain_rules', bodies('domain_rules')),
      [wrap('dataset', data), wrap('visual_context', bodies('ui_passthrough'))].filter(Boolean).join('\n\n'),
      wrap('system_guidance', [...bodies('llm_directives'), ...bodies('action_suggestions')]),
    ]
      .filter(Boolean)
      .map((text) => message('user', text));
  },
};
