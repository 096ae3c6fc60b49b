// The API gives ids where a person expects names.
import { useAll } from '../api/queries.ts';

export interface Lookup {
  options: [id: string, name: string][];
  /** The start of the id, while the list loads or when the thing is gone. */
  nameOf: (id: string) => string;
}

function toLookup(options: Lookup['options'] = []): Lookup {
  const names = new Map(options);
  return { options, nameOf: (id) => names.get(id) ?? id.slice(0, 8) };
}

function toNamed({ id, name }: { id: string; name: string }): [string, string] {
  return [id, name];
}

export function useServers(tenantId: string): Lookup {
  return toLookup(useAll('GET /tenants/{tenantId}/servers', { tenantId }).data?.map(toNamed));
}

export function useTenants(): Lookup {
  return toLookup(useAll('GET /tenants', {}).data?.map(toNamed));
}

export function useProviders(): Lookup {
  return toLookup(useAll('GET /auth/providers', {}).data?.map(toNamed));
}

export function useMembers(tenantId: string): Lookup {
  const { data } = useAll('GET /tenants/{tenantId}/members', { tenantId });
  return toLookup(data?.map(({ person }) => [person.id, `${person.name} (${person.email})`]));
}

export function useIssuers(tenantId: string): Lookup {
  return toLookup(useAll('GET /tenants/{tenantId}/issuers', { tenantId }).data?.map(({ id, issuer }) => [id, issuer]));
}
