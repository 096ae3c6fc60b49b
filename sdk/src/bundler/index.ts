export { bundleConnector } from './bundle.ts';
