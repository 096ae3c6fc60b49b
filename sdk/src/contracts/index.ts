export * from './connector.ts';
export * from './deploy.ts';
export * from './fault.ts';
export * from './manifest.ts';
export * from './source-map.ts';
export * from './stateful.ts';
export * from './diff.ts';
export * from './mask.ts';
