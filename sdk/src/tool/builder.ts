import { MIN_EGRESS_BYTES } from '../response/egress.ts';
import type { ToolResponse } from '../response/response.ts';
import { BOOLEAN, JSON_VALUE, NUMBER, oneOf, STRING, type Parameter } from './parameters.ts';
import { Tool, type ToolSpec } from './tool.ts';

const TOOL_NAME = /^(?=.{1,64}$)[\w-]+(\.[\w-]+)?$/;

type Json = Record<string, unknown> | unknown[];
type With<Ctx, Input, Name extends string, Value> = ToolBuilder<Ctx, Input & { [Key in Name]: Value }>;
type WithOptional<Ctx, Input, Name extends string, Value> = ToolBuilder<Ctx, Input & { [Key in Name]?: Value }>;

/** Declares one tool. Input is strict: an unknown key is an error, and no value is coerced. */
export class ToolBuilder<Ctx, Input = object> {
  private readonly spec: Omit<ToolSpec, 'handler'>;

  constructor(id: string, verb: ToolSpec['verb']) {
    if (!TOOL_NAME.test(id)) {
      throw new TypeError(
        `"${id}" cannot name a tool. Write "tool" or "tool.action" with up to 64 letters, digits, "_" and "-".`,
      );
    }
    this.spec = { id, verb, parameters: [] };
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

  /** Cuts an answer's text to this many bytes (1024 at least), and tells the agent so. */
  egress(maxBytes: number): this {
    if (!(maxBytes > 0)) throw new RangeError(`Tool "${this.spec.id}": .egress() takes a positive number of bytes.`);
    this.spec.maxEgressBytes = Math.max(Math.floor(maxBytes), MIN_EGRESS_BYTES);
    return this;
  }

  /** Sends whatever the handler returns through this Presenter. */
  returns(presenter: { make: (data: unknown, ctx: Ctx) => ToolResponse }): this {
    // An import cycle yields `undefined` here, and the tool would then answer with its raw data.
    if (typeof presenter?.make !== 'function') {
      throw new TypeError(`Tool "${this.spec.id}": .returns() takes a Presenter made with createPresenter().`);
    }
    this.spec.presenter = presenter;
    return this;
  }

  /** Ends the chain and gives the tool. */
  handle(handler: (input: { [Key in keyof Input]: Input[Key] }, ctx: Ctx) => unknown): Tool {
    return new Tool({ ...this.spec, handler });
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
