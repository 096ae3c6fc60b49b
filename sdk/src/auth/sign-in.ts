import { ToolError } from '../response/tool-error.ts';
import type { DeviceClient, Tokens } from './device-client.ts';

/** A token is renewed this long before it expires, so that it outlasts the call. */
const RENEW_EARLY_MS = 30_000;
/** RFC 8628, sections 3.2 and 3.5: the default interval, and what `slow_down` adds to it. */
const INTERVAL_SECONDS = 5;

interface Pending {
  deviceCode: string;
  userCode: string;
  url: string;
  expiresAt: number;
  intervalSeconds: number;
  nextPollAt: number;
}

function askToSignIn({ url, userCode, intervalSeconds }: Pending): ToolError {
  return new ToolError('AUTH_REQUIRED', `The user must sign in at ${url} with the code ${userCode}.`)
    .suggest('Show the user this address and code. Once they have signed in, make the same call again.')
    .details({ verification_uri: url, user_code: userCode })
    .retryAfter(intervalSeconds);
}

/** One principal's way through the device flow. Each call moves it on by one step, so nothing polls in the background. */
export class SignIn {
  private readonly client: DeviceClient;
  private tokens: Tokens | undefined;
  private pending: Pending | undefined;
  private step: Promise<string> | undefined;

  constructor(client: DeviceClient) {
    this.client = client;
  }

  /** Calls that come at once share one step, since a device code or a refresh token may be good for one use only. */
  accessToken(): Promise<string> {
    this.step ??= this.advance().finally(() => (this.step = undefined));
    return this.step;
  }

  forget(): void {
    this.tokens = undefined;
  }

  private async advance(): Promise<string> {
    if (this.tokens && this.tokens.expiresAt - RENEW_EARLY_MS <= Date.now())
      this.tokens = await this.renew(this.tokens);
    if (!this.tokens && this.pending) this.tokens = await this.poll(this.pending);
    if (this.tokens) return this.tokens.accessToken;
    this.pending ??= await this.begin();
    throw askToSignIn(this.pending);
  }

  private async renew(tokens: Tokens): Promise<Tokens | undefined> {
    const { refreshToken, expiresAt } = tokens;
    if (refreshToken === undefined) return expiresAt > Date.now() ? tokens : undefined;
    const grant = await this.client.refresh(refreshToken);
    return 'error' in grant ? undefined : { ...grant, refreshToken: grant.refreshToken ?? refreshToken };
  }

  private async begin(): Promise<Pending> {
    const answer = await this.client.begin();
    return {
      deviceCode: answer.device_code,
      userCode: answer.user_code,
      url: answer.verification_uri_complete ?? answer.verification_uri,
      expiresAt: Date.now() + answer.expires_in * 1000,
      intervalSeconds: answer.interval ?? INTERVAL_SECONDS,
      nextPollAt: 0,
    };
  }

  private async poll(pending: Pending): Promise<Tokens | undefined> {
    if (Date.now() < pending.nextPollAt) return undefined;
    const grant =
      Date.now() < pending.expiresAt ? await this.client.poll(pending.deviceCode) : { error: 'expired_token' };
    const error = 'error' in grant ? grant.error : undefined;
    if (error === 'slow_down') pending.intervalSeconds += INTERVAL_SECONDS;
    pending.nextPollAt = Date.now() + pending.intervalSeconds * 1000;
    if (error === 'slow_down' || error === 'authorization_pending') return undefined;

    this.pending = undefined;
    if (!('error' in grant)) return grant;
    if (error === 'expired_token') return undefined;
    throw new ToolError('UNAUTHORIZED', `The sign-in was refused (${grant.error.slice(0, 64)}).`).suggest(
      'Call again only if the user wants to try once more.',
    );
  }
}
