/** Where the pages are. Links within the dashboard are written from here. */
export const APP_PATH = new URL('app', document.baseURI).pathname;

export const PUBLIC_URL = (document.querySelector('meta[name=public-url]')?.getAttribute('content') ?? '').slice(0, -1);

export function tenantPath(tenantId: string, page = 'servers'): string {
  return `/tenants/${tenantId}/${page}`;
}

export function serverPath({ id, tenantId }: { id: string; tenantId: string }, tab = 'overview'): string {
  return tenantPath(tenantId, `servers/${id}/${tab}`);
}

/** Leads back to this page. It is on the public URL, the one origin from which the API takes a browser's changes. */
export function signInUrl(): string {
  const path = location.pathname.slice(APP_PATH.length);
  const query = new URLSearchParams({ next: `/app${path}${location.search}` });
  const tenant = /^\/tenants\/([\da-f-]{36})/.exec(path)?.[1];
  if (tenant) query.set('tenant', tenant);
  return `${PUBLIC_URL}/api/v1/auth/sign-in?${query}`;
}
