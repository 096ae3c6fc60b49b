// What connectors import as `@mcpfusion/oauth`.
import type { Principal } from '../contracts/connector.ts';
import { defineMiddleware, type Derivation } from '../middleware/middleware.ts';
import { ToolError } from '../response/tool-error.ts';
import { LOCAL_USER } from '../targets/principals.ts';
import type { BaseContext } from '../tool/context.ts';
import { bearerToken, gatewayPrincipal } from './caller.ts';
import { DeviceClient, type OAuthProvider } from './device-client.ts';
import { SignIn } from './sign-in.ts';

/** Past this many, the principal who has been away longest must sign in again. */
const MAX_SIGN_INS = 10_000;

/** The options of {@link requireAuth}. */
export interface AuthOptions extends OAuthProvider {
  /** Set it to false where the backend takes only the provider's tokens: each principal then signs in there too. */
  trustGateway?: boolean;
}

/** What a signed-in call has as `ctx.auth`. */
export interface Auth {
  source: 'device' | 'gateway';
  /** The provider's access token, or the gateway's identity token. */
  accessToken: string;
  /** Drops the provider's tokens, as when the backend has refused them. The next call starts a new sign-in. */
  signOut(): void;
}

/** Refuses a call until its user has signed in through the OAuth device flow. On the platform, the gateway's principal will do. */
export function requireAuth(options: AuthOptions): Derivation<BaseContext, { auth: Auth }> {
  const { trustGateway = true } = options;
  const client = new DeviceClient(options);
  /** Least recently used first. */
  const signIns = new Map<string, SignIn>();

  function signInOf({ kind, tenantId, id }: Principal): SignIn {
    // Anonymous callers over HTTP are one principal, so the first to sign in would do so for all.
    if (kind === 'anonymous' && id !== LOCAL_USER.id) {
      throw new ToolError('UNAUTHORIZED', 'This server cannot tell its callers apart, so none can sign in.').suggest(
        'Ask its owner to serve it over stdio, to set the "authenticate" option, or to deploy it.',
      );
    }
    const key = JSON.stringify([kind, tenantId, id]);
    const signIn = signIns.get(key) ?? new SignIn(client);
    signIns.delete(key);
    signIns.set(key, signIn);
    const [oldest = key] = signIns.keys();
    if (signIns.size > MAX_SIGN_INS) signIns.delete(oldest);
    return signIn;
  }

  return defineMiddleware('requireAuth', async (ctx: BaseContext): Promise<{ auth: Auth }> => {
    if (trustGateway && gatewayPrincipal(ctx)) {
      return { auth: { source: 'gateway', accessToken: bearerToken(ctx) ?? '', signOut() {} } };
    }
    const signIn = signInOf(ctx.principal);
    return { auth: { source: 'device', accessToken: await signIn.accessToken(), signOut: () => signIn.forget() } };
  });
}
