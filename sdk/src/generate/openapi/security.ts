import { foldName } from '../../rest/secret-names.ts';
import type { ApiScheme } from '../../rest/security.ts';
import type { Credential } from '../../server/credentials.ts';
import { isRecord } from '../../values.ts';
import { orAbsent, snakeCase, uniqueNames } from '../source.ts';
import { Unsupported, type Document, type Node } from './document.ts';
import { HEADER_NAME } from './parameters.ts';

const PLACES = ['header', 'query', 'cookie'] as const;

interface Known {
  scheme: ApiScheme;
  /** The first is the one that must be set. */
  credentials: [string, Credential][];
}

/** A header that holds a credential, although the document declares it as an ordinary parameter. */
function isCredentialHeader({ in: place, name }: Node): boolean {
  if (place !== 'header' || typeof name !== 'string' || !HEADER_NAME.test(name)) return false;
  return /^authorization$|(?:api|auth|access|private|subscription)(?:key|token|secret)$/.test(foldName(name));
}

/** A document's security schemes, as credentials. */
export class Security {
  private readonly document: Document;
  private readonly known = new Map<string, Known>();
  /** Client certificates are the host's business, and need nothing from the connector. */
  private readonly certificates = new Set<string>();
  private readonly uniqueKey = uniqueNames(['API_BASE_URL', 'TENANT_ID'], '_');

  constructor(document: Document) {
    this.document = document;
    const { components, securityDefinitions } = document.root;
    const declared = securityDefinitions ?? (isRecord(components) ? components.securitySchemes : undefined);
    for (const [name, value] of document.entries(declared)) {
      try {
        this.add(name, document.resolve(value));
      } catch (error) {
        // The operations that need this scheme are reported.
        if (!(error instanceof Unsupported)) throw error;
      }
    }
  }

  /** An operation's alternatives, and its parameters less those that carry a credential, which no agent may supply. */
  read(operation: Node, all: Node[]): { security: string[][]; parameters: Node[] } {
    const { document } = this;
    const stated = document
      .list(operation.security ?? document.root.security)
      .map((set) => document.entries(set).flatMap(([name]) => (this.certificates.has(name) ? [] : name)));
    let security = stated.filter((names) => names.every((name) => this.known.has(name)));
    if (stated.length > 0 && security.length === 0) {
      throw new Unsupported(`its security scheme "${stated[0]?.join('", "')}" is undefined or not supported`);
    }
    const covered = new Set(security.flat().map((name) => this.placeOf(name)));
    const uncovered = all.filter(
      (node) => !covered.has(`${document.name(node.in)} ${document.name(node.name)}`.toLowerCase()),
    );
    for (const node of uncovered.filter(isCredentialHeader)) {
      const name = `${document.name(node.name)?.toLowerCase()} header`;
      if (!this.known.has(name))
        this.add(name, { type: 'apiKey', in: 'header', name: node.name, description: node.description });
      const without = orAbsent(security) ?? [[]];
      security = [...without.map((names) => [...names, name]), ...(node.required === true ? [] : without)];
      document.spend(security.flat().length);
    }
    return { security, parameters: uncovered.filter((node) => !isCredentialHeader(node)) };
  }

  /** What these operations use. A credential is required only if no operation can do without it. */
  describe(operations: string[][][]): { schemes: Record<string, ApiScheme>; credentials: [string, Credential][] } {
    const uses = new Map<string, number>();
    for (const name of operations.flat(2)) uses.set(name, (uses.get(name) ?? 0) + 1);
    const alternatives = operations.reduce((sum, { length }) => sum + Math.max(length, 1), 0);
    const used = [...this.known].filter(([name]) => uses.has(name));
    return {
      schemes: Object.fromEntries(used.map(([name, { scheme }]) => [name, scheme])),
      credentials: used.flatMap(([name, { credentials }]) =>
        credentials.map(([key, credential], index): [string, Credential] => [
          key,
          { ...credential, required: index === 0 && uses.get(name) === alternatives },
        ]),
      ),
    };
  }

  private add(name: string, node: Node): void {
    const label = this.document.prose(name, 100) ?? 'API key';
    const description = this.document.prose(node.description, 300);
    const credential = (suffix: string, type: Credential['type']): [string, Credential] => [
      this.uniqueKey(`${snakeCase(name, 'api').slice(0, 48)}${suffix && `_${suffix}`}`.toUpperCase()),
      { label: `${label} ${suffix}`.trim(), description, type },
    ];
    const kind = this.document.name(node.type === 'http' ? node.scheme : node.type)?.toLowerCase();
    const place = PLACES.find((candidate) => candidate === node.in);
    const field = this.document.name(node.name);

    if (kind === 'basic') {
      const [username, password] = [credential('username', 'string'), credential('password', 'password')];
      const scheme = { type: 'basic', username: username[0], password: password[0] } as const;
      this.known.set(name, { scheme, credentials: [username, password] });
    } else if (kind === 'bearer' || kind === 'oauth2' || kind === 'openidconnect') {
      const token = credential('', 'token');
      this.known.set(name, { scheme: { type: 'bearer', token: token[0] }, credentials: [token] });
    } else if (kind === 'apikey' && place && field && (place !== 'header' || HEADER_NAME.test(field))) {
      const key = credential('', 'api_key');
      this.known.set(name, { scheme: { type: 'apiKey', in: place, name: field, key: key[0] }, credentials: [key] });
    } else if (kind === 'mutualtls') {
      this.certificates.add(name);
    }
  }

  private placeOf(name: string): string {
    const scheme = this.known.get(name)?.scheme;
    return (scheme?.type === 'apiKey' ? `${scheme.in} ${scheme.name}` : 'header authorization').toLowerCase();
  }
}
