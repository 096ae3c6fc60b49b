// Gives a call the release as its person runs it. A token is reached only through the release made here for its own
// person: a connector gets a placeholder that no other isolate's policy knows, and a remote server gets it in a header.
import { toFault, type Log } from '@fusegate/platform';
import type { Provider, ProviderTerms } from '@fusegate/platform/accounts';
import { placeholderOf, type SealedSecret } from '@fusegate/platform/egress';
import { createMasker, Fault, type Principal } from '@fusegate/sdk/contracts';
import { SdkHttpError } from '@modelcontextprotocol/client';
import type { Release } from '../directory/release.ts';
import type { Route } from '../virtual/route.ts';
import type { Account, Accounts } from './accounts.ts';

/** What looking for a token and the one before it can cost, for each character. */
const MASK_STEPS = 40;

interface Acting {
  accounts: Accounts;
  provider: Provider;
  account: Account;
}

type Use<Kind> = Extract<ProviderTerms['use'], { kind: Kind }>;

const seals = new WeakMap<Account, SealedSecret>();
const releases = new WeakMap<Account, { shared: Release; own: Release }>();

function inOwnIsolate(shared: Release, { accounts, provider, account }: Acting, use: Use<'hosted'>): Release {
  const { credential, hosts, header } = use;
  const { id, personId } = account.row;
  const placeholder = placeholderOf({ id, name: credential });
  // The isolate keeps this for its whole life, and so it looks the account up each time.
  async function secret(): Promise<SealedSecret> {
    // Its own fault would say that nothing ran, and by now the connector has.
    const current = await accounts.find(provider, personId).catch(() => undefined);
    if (current?.row.id !== id) {
      throw new Fault(
        'egress_denied',
        `The request was refused: the ${provider.name} account has just ended or expired.`,
      );
    }
    const { access: value, former } = current.tokens;
    const onRejected = (): void => accounts.distrust(current);
    const seal = seals.get(current) ?? { hosts, header, placeholder, value, former, onRejected };
    seals.set(current, seal);
    return seal;
  }
  const { target } = shared;
  // A shared key that the account has replaced is no longer sent.
  const secrets = target.network.secrets?.filter((other) => other.placeholder !== target.secrets[credential]);
  return {
    ...shared,
    missing: shared.missing.filter(({ name }) => name !== credential),
    target: {
      ...target,
      personId,
      version: `${target.version} ${id}`,
      secrets: { ...target.secrets, [credential]: placeholder },
      network: { ...target.network, secrets, account: { hosts, secret } },
    },
  };
}

function withOwnHeader(shared: Release, { accounts, provider, account }: Acting, use: Use<'remote'>): Release {
  const { upstream, mask: maskSecrets } = shared;
  const url = upstream && new URL(upstream.url);
  if (!upstream || !url || url.origin + url.pathname !== use.url) {
    const message =
      "This server's URL is not the one that accounts were connected for. An admin must set its provider again.";
    throw new Fault('account_required', message);
  }
  const { row, tokens } = account;
  const maskTokens = createMasker([tokens.access, tokens.former ?? '']);
  return {
    ...shared,
    upstream: {
      ...upstream,
      version: `${upstream.version} ${row.id}`,
      ended: accounts.endOf(account),
      headers: { ...upstream.headers, authorization: `Bearer ${tokens.access}` },
    },
    mask: maskSecrets ? (text) => maskSecrets(maskTokens(text)) : maskTokens,
    maskSteps: shared.maskSteps + MASK_STEPS,
    explain(fault) {
      if (!(fault.cause instanceof SdkHttpError) || fault.cause.status !== 401) return fault;
      accounts.distrust(account);
      const advice = `Call again. If that fails too, ask the user to connect it anew at ${accounts.linkTo(provider, row.personId)}`;
      const message = `The remote server refused the user's ${provider.name} account. ${advice}`;
      return new Fault('account_required', message, { retryAfterMs: fault.retryAfterMs });
    },
  };
}

function releaseOf(shared: Release, acting: Acting): Release {
  const known = releases.get(acting.account);
  if (known?.shared === shared) return known.own;
  const { use } = acting.provider.terms;
  const own = use.kind === 'hosted' ? inOwnIsolate(shared, acting, use) : withOwnHeader(shared, acting, use);
  releases.set(acting.account, { shared, own });
  return own;
}

/** Never rejects. */
export async function actFor<Cleared extends { route: Route; release: Release }>(
  { accounts, log }: { accounts: Accounts; log: Log },
  cleared: Cleared,
  { provider, principal }: { provider: Provider; principal: Principal },
): Promise<Cleared | { fault: Fault }> {
  if (principal.kind !== 'person') {
    const message = `This server acts with each person's own ${provider.name} account, and a token has none. Connect the agent by signing in instead.`;
    return { fault: new Fault('account_required', message) };
  }
  try {
    const release = releaseOf(cleared.release, {
      accounts,
      provider,
      account: await accounts.find(provider, principal.id),
    });
    return { ...cleared, release, route: { ...cleared.route, runner: { ...cleared.route.runner, release } } };
  } catch (error) {
    return { fault: toFault(error, log) };
  }
}
