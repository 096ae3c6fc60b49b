// Every page is built with the `html` tag, which escapes what is put into it. The policy allows no script at all.
import { hash } from 'node:crypto';
import type { FastifyReply } from 'fastify';
import { html, raw } from 'hono/html';
import { STYLE } from './style.ts';

export type Html = ReturnType<typeof html>;

export interface Page {
  title: string;
  lead?: Html | string;
  problem?: string | undefined;
  content?: Html;
  footer?: Html;
  /** Browsers hold a form's redirects to `form-action`, and an OAuth client may send its visitor on anywhere. */
  leadsOffSite?: boolean;
}

const POLICY = [
  "default-src 'none'",
  `style-src 'sha256-${hash('sha256', STYLE, 'base64')}'`,
  "base-uri 'none'",
  "frame-ancestors 'none'",
].join('; ');

export function pageHeaders({ leadsOffSite }: Pick<Page, 'leadsOffSite'>): Record<string, string> {
  return {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': leadsOffSite ? POLICY : `${POLICY}; form-action 'self'`,
    'x-frame-options': 'DENY',
    // A link's token must not reach another site. With `no-referrer`, forms would send a null `Origin`.
    'referrer-policy': 'same-origin',
  };
}

export async function renderPage({ title, lead, problem, content, footer }: Page): Promise<string> {
  const page = await html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="robots" content="noindex" />
        <title>${title} · Fusegate</title>
        ${raw(`<style>${STYLE}</style>`)}
      </head>
      <body>
        <header>
          <svg width="22" height="22" viewBox="0 0 22 22" fill="currentColor" aria-hidden="true">
            <path
              fill-rule="evenodd"
              d="M6 0h10a6 6 0 0 1 6 6v10a6 6 0 0 1-6 6H6a6 6 0 0 1-6-6V6a6 6 0 0 1 6-6Zm6.5 4L6 12.2h4L9.5 18 16 9.8h-4Z"
            />
          </svg>
          Fusegate
        </header>
        <main>
          <h1>${title}</h1>
          ${lead && html`<p>${lead}</p>`} ${problem && html`<p class="problem" role="alert">${problem}</p>`} ${content}
        </main>
        ${footer && html`<footer>${footer}</footer>`}
      </body>
    </html>`;
  return page.toString();
}

export async function sendPage(reply: FastifyReply, page: Page): Promise<FastifyReply> {
  return reply.headers(pageHeaders(page)).send(await renderPage(page));
}

interface Field {
  label: string;
  name: string;
  type?: 'text' | 'email' | 'password';
  autocomplete: string;
  value?: string | undefined;
  hint?: string;
  /** Further attributes. */
  extra?: Html;
}

export function field({ label, name, type = 'text', autocomplete, value, hint, extra }: Field): Html {
  return html`<div class="field">
    <label for="${name}">${label}</label>
    <input
      id="${name}"
      name="${name}"
      type="${type}"
      autocomplete="${autocomplete}"
      value="${value}"
      required
      ${extra}
      ${hint && html`aria-describedby="${name}-hint"`}
    />
    ${hint && html`<small id="${name}-hint">${hint}</small>`}
  </div>`;
}

/** A form that posts to the page's own URL, its query included. */
export function form(action: string, fields: Html[]): Html {
  return html`<form method="post">${fields}<button class="primary">${action}</button></form>`;
}
