// A tenant's PostgreSQL URL. The driver never sees it: its own reader would open the files that options name, take a
// host for a Unix socket, and fill each gap from our environment. Only the fields below come out of it.
import { Fault } from '@fusegate/sdk/contracts';
import { hostPatternSchema } from './host-patterns.ts';

export interface DatabaseAddress {
  host: string;
  port: number;
  user: string;
  password: string;
  database: string;
  /** Prisma's way to name the search path. */
  schema: string | undefined;
  /** `required` and `disabled` are as the URL says. Unstated, it is required except on an opened address. */
  tls: 'required' | 'disabled' | 'unstated';
}

/** Ignoring one of these would connect somewhere else, as someone else, or with other rights than the URL means. */
const REFUSED_OPTION =
  /^(?:host|hostaddr|port|user|password|dbname|options|socket|service|passfile|replication|ssl(?:root)?cert|sslkey|sslcrl|sslidentity)$/i;
const TLS_MODES = new Map<string, DatabaseAddress['tls']>([
  ['disable', 'disabled'],
  ['allow', 'unstated'],
  ['prefer', 'unstated'],
  ['require', 'required'],
  ['verify-ca', 'required'],
  ['verify-full', 'required'],
]);

// No message quotes the URL: in a malformed one, any part may be the password.
function invalid(problem: string): Fault {
  return new Fault('bad_request', `The connection string ${problem}.`);
}

function decode(part: string): string {
  try {
    const text = decodeURIComponent(part);
    // A NUL would end a field of the start-up message, and begin another.
    if (!text.includes('\0')) return text;
  } catch {
    // Refused below.
  }
  throw invalid('has a "%" that is not a valid escape. Write "%" itself as %25');
}

export function isConnectionString(value: string): boolean {
  return /^\s*postgres(?:ql)?:\/\//i.test(value);
}

export function parseConnectionString(text: string): DatabaseAddress {
  const url = isConnectionString(text) ? URL.parse(text.trim()) : null;
  const isOneHost = url && !url.hostname.startsWith('*') && hostPatternSchema.safeParse(url.hostname).success;
  if (!isOneHost || !url.username || url.hash || url.pathname.includes('@') || url.port === '0') {
    throw invalid(
      'must look like postgres://user:password@host:5432/database, with any of / ? # @ in a value percent-encoded',
    );
  }
  const options = url.searchParams;
  const refused = [...options.keys()].find((name) => REFUSED_OPTION.test(name));
  if (refused) throw invalid(`cannot have the option "${refused}". Of its options, only sslmode and schema are used`);
  const wantsTls = ['true', '1'].includes(options.get('ssl') ?? '');
  const tls = TLS_MODES.get(options.get('sslmode')?.toLowerCase() ?? (wantsTls ? 'require' : 'prefer'));
  if (!tls) throw invalid(`must have an sslmode of ${[...TLS_MODES.keys()].join(', ')}`);

  const user = decode(url.username);
  return {
    host: url.hostname.toLowerCase(),
    port: Number(url.port || 5432),
    user,
    password: decode(url.password),
    database: decode(url.pathname.slice(1)) || user,
    schema: decode(encodeURIComponent(options.get('schema') ?? '')) || undefined,
    tls,
  };
}
