import {
  checkMiddleware,
  type AddedBy,
  type Derivation,
  type InlineMiddleware,
  type Middleware,
} from '../middleware/middleware.ts';
import type { Model } from '../model/define-model.ts';
import { describeInputs } from '../model/json-schema.ts';
import { assertPresenter, type AnyPresenter } from '../presenter/presenter.ts';
import { isStandardSchema, outlineOf, type StandardSchema } from '../presenter/standard-schema.ts';
import { MIN_EGRESS_BYTES } from '../response/egress.ts';
import { assertCount } from '../values.ts';
import { checkName } from './names.ts';
import { BOOLEAN, fromSchema, JSON_VALUE, NUMBER, oneOf, STRING, type Parameter } from './parameters.ts';
import { compileProxy, type ProxyOptions } from './proxy.ts';
import { Tool, type Annotations, type ToolSpec } from './tool.ts';

const VERBS = {
  query: { readOnlyHint: true, destructiveHint: false },
  mutation: { destructiveHint: true },
  action: { destructiveHint: false },
};

export type Verb = keyof typeof VERBS;

/** What a tool takes from its router. */
type Inherited = Partial<Pick<ToolSpec, 'description' | 'middleware' | 'tags'>> & { onFinish?: (tool: Tool) => void };

type Scalars = { string: string; number: number; boolean: boolean };
type Json = Record<string, unknown> | unknown[];
type With<Ctx, Input, Name extends string, Value> = ToolBuilder<Ctx, Input & { [Key in Name]: Value }>;
type WithOptional<Ctx, Input, Name extends string, Value> = ToolBuilder<Ctx, Input & { [Key in Name]?: Value }>;

/** Declares one tool. Input is strict: an unknown key is an error, and no value is coerced. */
export class ToolBuilder<Ctx, Input = object> {
  private readonly spec: Omit<ToolSpec, 'handler'>;
  private readonly onFinish: Inherited['onFinish'];

  constructor(id: string, verb: Verb, { onFinish, ...inherited }: Inherited = {}) {
    const empty = { tags: [], parameters: [], models: [], middleware: [], invalidates: [] };
    this.spec = { id: checkName('tool', id), annotations: VERBS[verb], ...empty, ...inherited };
    this.onFinish = onFinish;
  }

  /** What the tool does. */
  describe(text: string): this {
    this.spec.description = text;
    return this;
  }

  /** When and how the agent should use it. */
  instructions(text: string): this {
    this.spec.instructions = text;
    return this;
  }

  /** A name for people. */
  withTitle(title: string): this {
    this.spec.title = title;
    return this;
  }

  withIcon(src: string, about: { mimeType?: string; sizes?: string[]; theme?: 'light' | 'dark' } = {}): this {
    this.spec.icons = [...(this.spec.icons ?? []), { src, ...about }];
    return this;
  }

  /** Labels for the lockfile. */
  tags(...tags: string[]): this {
    this.spec.tags = [...new Set([...this.spec.tags, ...tags])];
    return this;
  }

  readOnly(): this {
    return this.annotations({ readOnlyHint: true });
  }

  /** Its calls then run one at a time, like a mutation's. */
  destructive(): this {
    return this.annotations({ destructiveHint: true });
  }

  idempotent(): this {
    return this.annotations({ idempotentHint: true });
  }

  /** Adds to the tool's MCP annotations. A tool is never both read-only and destructive: the later claim holds. */
  annotations(annotations: Annotations): this {
    const merged = { ...this.spec.annotations, ...annotations };
    if (annotations.destructiveHint) delete merged.readOnlyHint;
    if (merged.readOnlyHint) merged.destructiveHint = false;
    this.spec.annotations = merged;
    return this;
  }

  withString<Name extends string>(name: Name, description?: string): With<Ctx, Input, Name, string> {
    return this.add({ name, description, type: STRING, required: true });
  }

  withOptionalString<Name extends string>(name: Name, description?: string): WithOptional<Ctx, Input, Name, string> {
    return this.add({ name, description, type: STRING, required: false });
  }

  withNumber<Name extends string>(name: Name, description?: string): With<Ctx, Input, Name, number> {
    return this.add({ name, description, type: NUMBER, required: true });
  }

  withOptionalNumber<Name extends string>(name: Name, description?: string): WithOptional<Ctx, Input, Name, number> {
    return this.add({ name, description, type: NUMBER, required: false });
  }

  withBoolean<Name extends string>(name: Name, description?: string): With<Ctx, Input, Name, boolean> {
    return this.add({ name, description, type: BOOLEAN, required: true });
  }

  withOptionalBoolean<Name extends string>(name: Name, description?: string): WithOptional<Ctx, Input, Name, boolean> {
    return this.add({ name, description, type: BOOLEAN, required: false });
  }

  /** Any JSON object or array. */
  withJson<Name extends string>(name: Name, description?: string): With<Ctx, Input, Name, Json> {
    return this.add({ name, description, type: JSON_VALUE, required: true });
  }

  withOptionalJson<Name extends string>(name: Name, description?: string): WithOptional<Ctx, Input, Name, Json> {
    return this.add({ name, description, type: JSON_VALUE, required: false });
  }

  withEnum<Name extends string, Value extends string>(
    name: Name,
    values: readonly Value[],
    description?: string,
  ): With<Ctx, Input, Name, Value> {
    return this.add({ name, description, type: oneOf(values), required: true });
  }

  withOptionalEnum<Name extends string, Value extends string>(
    name: Name,
    values: readonly Value[],
    description?: string,
  ): WithOptional<Ctx, Input, Name, Value> {
    return this.add({ name, description, type: oneOf(values), required: false });
  }

  withArray<Name extends string, Item extends keyof Scalars>(
    name: Name,
    item: Item,
    description?: string,
  ): With<Ctx, Input, Name, Scalars[Item][]> {
    return this.withSchema(name, { type: 'array', items: { type: item } }, description);
  }

  withOptionalArray<Name extends string, Item extends keyof Scalars>(
    name: Name,
    item: Item,
    description?: string,
  ): WithOptional<Ctx, Input, Name, Scalars[Item][]> {
    return this.withOptionalSchema(name, { type: 'array', items: { type: item } }, description);
  }

  /** A parameter of any form, described and checked by JSON Schema 2020-12 or by a schema library such as zod. */
  withSchema<Name extends string, Value = unknown>(
    name: Name,
    schema: StandardSchema<Value> | object,
    description?: string,
  ): With<Ctx, Input, Name, Value> {
    return this.add({ name, description, type: fromSchema(schema), required: true });
  }

  withOptionalSchema<Name extends string, Value = unknown>(
    name: Name,
    schema: StandardSchema<Value> | object,
    description?: string,
  ): WithOptional<Ctx, Input, Name, Value> {
    return this.add({ name, description, type: fromSchema(schema), required: false });
  }

  /** Takes parameters from one of the Model's `fillable` profiles. Those of `create` are required, all others optional. */
  fromModel<Row>(model: Model<Row>, profile: string): ToolBuilder<Ctx, Input & Partial<Row>>;
  fromModel(model: Model<unknown>, profile: string): unknown {
    const where = `Tool "${this.spec.id}": the Model "${model.name}"`;
    const names = Object.hasOwn(model.input, profile) && model.input[profile];
    if (!names) throw new TypeError(`${where} has no fillable profile "${profile}".`);
    const schemas = describeInputs(model.fields);
    for (const name of names) {
      const schema = schemas.get(name);
      if (!schema) throw new TypeError(`${where} lists "${name}" as fillable, but it is not cast or is guarded.`);
      this.add({ name, description: undefined, type: fromSchema(schema), required: profile === 'create' });
    }
    this.spec.models = [...this.spec.models, model];
    return this;
  }

  /** Runs after the global and the router's middleware. What it adds to the context becomes part of the context's type. */
  use<Added, Result>(
    middleware: Derivation<Ctx, Added> | InlineMiddleware<Ctx, Result>,
  ): ToolBuilder<Ctx & Added & AddedBy<Result>, Input>;
  use(middleware: Middleware<Ctx>): unknown {
    this.spec.middleware = [...this.spec.middleware, checkMiddleware(middleware)];
    return this;
  }

  /** Bounds the calls that run and that wait (none, unless set) in one process or isolate. More get `SERVER_BUSY`. */
  concurrency({ maxActive, maxQueue = 0 }: { maxActive: number; maxQueue?: number }): this {
    assertCount(`Tool "${this.spec.id}": maxActive`, maxActive, 1);
    assertCount(`Tool "${this.spec.id}": maxQueue`, maxQueue, 0);
    this.spec.concurrency = { maxActive, maxQueue };
    return this;
  }

  /** Tells the agent that a result never changes. */
  cached(): this {
    this.spec.cacheControl = 'immutable';
    return this;
  }

  /** Tells the agent to ask again each time. */
  stale(): this {
    this.spec.cacheControl = 'no-store';
    return this;
  }

  /** Tells the agent, after each success, which tools' earlier results are out of date. `*` is one segment, `**` any number. */
  invalidates(...globs: string[]): this {
    const bad = globs.find((glob) => !/^([\w-]+|\*\*?)(\.([\w-]+|\*\*?))*$/.test(glob));
    if (bad !== undefined) throw new TypeError(`Tool "${this.spec.id}": "${bad}" is not a pattern like "billing.*".`);
    this.spec.invalidates = [...this.spec.invalidates, ...globs];
    return this;
  }

  /** Offers the tool only in these states of the server's state machine. A success then sends it `event`. */
  bindState(states: string | readonly string[], event?: string): this {
    this.spec.binding = { states: [states].flat(), event };
    return this;
  }

  /** Cuts an answer's text to this many bytes (1024 at least), and tells the agent so. */
  egress(maxBytes: number): this {
    if (!(maxBytes > 0)) throw new RangeError(`Tool "${this.spec.id}": .egress() takes a positive number of bytes.`);
    this.spec.maxEgressBytes = Math.max(Math.floor(maxBytes), MIN_EGRESS_BYTES);
    return this;
  }

  /** Sends whatever the handler returns through this Presenter. */
  returns(presenter: AnyPresenter<Ctx>): this {
    assertPresenter(presenter, `Tool "${this.spec.id}": .returns()`);
    this.spec.presenter = presenter;
    return this;
  }

  /** Lists the schema of the answer, checks each answer against it, and sends the data as `structuredContent` too. */
  withOutputSchema(schema: object): this {
    const output = fromSchema(isStandardSchema(schema) ? outlineOf(schema) : schema);
    if (output.schema.type !== 'object')
      throw new TypeError(`Tool "${this.spec.id}": an output schema must have the type "object".`);
    this.spec.output = output;
    return this;
  }

  /** Ends the chain and gives the tool. */
  handle(handler: (input: { [Key in keyof Input]: Input[Key] }, ctx: Ctx) => unknown): Tool {
    // The parameters guarantee `Input`, and the context factory and middleware guarantee `Ctx`.
    return this.finish({ handler: handler as ToolSpec['handler'] });
  }

  /** Ends the chain with a handler that calls `ctx.client`. Each `:name` in the path is filled from the input. */
  proxy(path: string, options: ProxyOptions = {}): Tool {
    return this.finish(compileProxy(this.spec, path, options));
  }

  private finish(ending: Pick<ToolSpec, 'handler' | 'proxy'>): Tool {
    const tool = new Tool({ ...this.spec, ...ending });
    this.onFinish?.(tool);
    return tool;
  }

  private add<Next>(parameter: Parameter): ToolBuilder<Ctx, Next>;
  private add(parameter: Parameter): unknown {
    if (this.spec.parameters.some(({ name }) => name === parameter.name)) {
      throw new TypeError(`Tool "${this.spec.id}" declares the parameter "${parameter.name}" twice.`);
    }
    this.spec.parameters = [...this.spec.parameters, parameter];
    return this;
  }
}
