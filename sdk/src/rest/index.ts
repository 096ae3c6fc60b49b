export { defineApi, type Api, type ApiOptions } from './api.ts';
export type { ApiOperation } from './operation.ts';
export type { ApiScheme } from './security.ts';
export type { TenantContext } from './tenant.ts';
