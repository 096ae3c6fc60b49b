import { html } from 'hono/html';
import type { Configuration, KoaContextWithOIDC } from 'oidc-provider';
import type { Deps } from '../deps.ts';
import { field, pageHeaders, renderPage, type Page } from '../pages/layout.ts';

export async function showPage(ctx: KoaContextWithOIDC, page: Page): Promise<void> {
  ctx.body = await renderPage(page);
  ctx.set(pageHeaders(page));
}

/** The code is confirmed on the consent page, which also says what the device would get. */
export function devicePages({ publicUrl }: Deps): NonNullable<Configuration['features']>['deviceFlow'] {
  function askForCode(ctx: KoaContextWithOIDC, problem?: string): Promise<void> {
    const extra = html`class="code" placeholder="XXXX-XXXX" spellcheck="false" autofocus`;
    return showPage(ctx, {
      title: 'Connect a device',
      lead: 'Enter the code that your device or terminal shows.',
      problem,
      content: html`<form method="post" action="${publicUrl}/oauth/device">
        <input type="hidden" name="xsrf" value="${ctx.oidc.session?.state?.secret}" />
        <input type="hidden" name="confirm" value="yes" />
        ${field({ label: 'Code', name: 'user_code', autocomplete: 'off', value: ctx.state.userCode, extra })}
        <button class="primary">Continue</button>
      </form>`,
    });
  }
  return {
    enabled: true,
    deviceInfo: () => ({}),
    userCodeConfirmSource: (ctx) => askForCode(ctx),
    userCodeInputSource(ctx, _form, _out, error) {
      if (error?.name === 'AbortedError')
        return showPage(ctx, {
          title: 'Not connected',
          lead: 'The device was given nothing. You can close this page.',
        });
      return askForCode(ctx, error && 'That code is wrong, used or too old. Check it, or start again on the device.');
    },
    successSource: (ctx) =>
      showPage(ctx, { title: 'Device connected', lead: 'You can close this page and return to it.' }),
  };
}
