// What connectors import as `@mcpfusion/core`. Nothing below imports from `node:`, and nothing reads the clock,
// randomness or a secret while loading, so that a booted connector can be snapshotted.
export type { Principal } from './contracts/connector.ts';
export { initMCPFusion, type Fusion } from './fusion.ts';
export { defineModel, type Model, type ModelBuilder } from './model/define-model.ts';
export type { Field } from './model/field.ts';
export { createPresenter, type Presenter, type Suggestion } from './presenter/presenter.ts';
export { ui, type UiBlock, type UiMeta } from './presenter/ui.ts';
export type { ToolResponse } from './response/response.ts';
export { toolError, type ToolError } from './response/tool-error.ts';
export type { ServerOptions } from './server/connector.ts';
export { defineCredentials, optionalCredential, requireCredential, type Credential } from './server/credentials.ts';
export { startServer } from './server/start-server.ts';
export type { ToolBuilder } from './tool/builder.ts';
export type { ToolRegistry } from './tool/registry.ts';
export type { Context, Tool } from './tool/tool.ts';
