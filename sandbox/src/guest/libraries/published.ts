export { interceptor as __vinkius_edge_interceptor, secrets as __vinkius_secrets } from '../published/globals.ts';
