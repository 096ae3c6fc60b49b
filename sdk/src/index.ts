// What connectors import as `@mcpfusion/core`. Nothing below imports from `node:`, and nothing reads the clock,
// randomness or a secret while loading, so that a booted connector can be snapshotted.
export type { Content, Principal } from './contracts/connector.ts';
export { diffContracts, diffManifests, type Change, type ContractDiff } from './contracts/diff.ts';
export * from './database/index.ts';
export { initMCPFusion, type Fusion } from './fusion.ts';
export { auditTrail, type AuditEvent } from './middleware/audit-trail.ts';
export { inputFirewall, type Judge } from './middleware/input-firewall.ts';
export {
  defineMiddleware,
  nameMiddleware,
  type Derivation,
  type Middleware,
  type MiddlewareFn,
  type Next,
} from './middleware/middleware.ts';
export { rateLimit } from './middleware/rate-limit.ts';
export { defineModel, type Model, type ModelBuilder } from './model/define-model.ts';
export type { Field } from './model/field.ts';
export { definePresenter } from './presenter/define-presenter.ts';
export { createPresenter, suggest, type Presenter, type Suggestion } from './presenter/presenter.ts';
export { ui, type UiBlock, type UiMeta } from './presenter/ui.ts';
export { PromptMessage } from './prompt/messages.ts';
export { definePrompt, PromptRegistry, type Prompt } from './prompt/prompt.ts';
export { defineResource, type Resource } from './resource/resource.ts';
export { content, respond } from './response/content.ts';
export { success, successStructured, type ToolResponse } from './response/response.ts';
export { error, ToolError, toolError } from './response/tool-error.ts';
export * from './rest/index.ts';
export type { ServerOptions } from './server/connector.ts';
export { defineCredentials, optionalCredential, requireCredential, type Credential } from './server/credentials.ts';
export * from './server/start-server.ts';
export type { StateMachine } from './state/fsm.ts';
export type { ToolBuilder } from './tool/builder.ts';
export type { Context, ContextFactory, McpCall } from './tool/context.ts';
export { progress } from './tool/progress.ts';
export type { ProxyClient } from './tool/proxy.ts';
export { InputNeeded } from './tool/questions.ts';
export { ToolRegistry } from './tool/registry.ts';
export type { Router } from './tool/router.ts';
export type { Tool } from './tool/tool.ts';
