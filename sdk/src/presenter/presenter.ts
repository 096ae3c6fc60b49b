import type { TextContent } from '../contracts/connector.ts';
import type { Model, ModelSchema } from '../model/define-model.ts';
import { dropHidden } from '../model/hidden.ts';
import { listBlock, toJson } from '../response/markup.ts';
import { ToolResponse } from '../response/response.ts';
import { Mismatch, readList } from './reader.ts';
import { compileSchema, type CompiledSchema, type SchemaSource, type Shape } from './schema.ts';
import type { StandardSchema } from './standard-schema.ts';
import { renderUi, ui, type UiBlock } from './ui.ts';

/** A tool that the agent could call next. */
export interface Suggestion {
  tool: string;
  reason: string;
}

/** Callbacks may leave gaps, as in `[overdue ? block : null]`. */
type Callback<Data, Ctx, Result> = (data: Data, ctx: Ctx) => readonly (Result | null | undefined | false)[];
type Rules<Item, Ctx> = readonly string[] | Callback<Item, Ctx, string>;
type RowOf<S extends Shape> = { [Key in keyof S]: S[Key] extends StandardSchema<infer Output> ? Output : unknown };

/** What the agent perceives of some data: the declared fields, with UI, rules and suggestions. */
export class Presenter<Item = unknown, Ctx = unknown> {
  readonly name: string;
  private compiled: CompiledSchema = { read: (value) => value, rules: [], hidden: new Set() };
  private checked = true;
  private cap?: { max: number; notice: (omitted: number) => UiBlock };
  private ownRules: Rules<Item, Ctx> = [];
  /** The rules block, rendered ahead of time; a callback's rules are rendered per call instead. */
  private fixedRules = '';
  private itemUi?: Callback<Item, Ctx, UiBlock>;
  private listUi?: Callback<Item[], Ctx, UiBlock>;
  private itemSuggestions?: Callback<Item, Ctx, Suggestion>;
  private listSuggestions?: Callback<Item[], Ctx, Suggestion>;

  constructor(name: string) {
    this.name = name;
  }

  /** Declares the fields of one item. All others are stripped, and labels become rules. */
  schema<Row>(source: Model<Row> | StandardSchema<Row>): Presenter<Row, Ctx>;
  schema<S extends Record<string, StandardSchema>>(shape: S): Presenter<RowOf<S>, Ctx>;
  schema<Row = Record<string, unknown>>(source: ModelSchema<Row> | Shape): Presenter<Row, Ctx>;
  schema(source: SchemaSource): unknown {
    this.compiled = compileSchema(this.name, source);
    return this.rules(this.ownRules);
  }

  /**
   * Turns off validation and stripping, for a connector whose Model does not yet match its data. **Undeclared fields
   * then reach the agent.** Hidden ones are still removed.
   */
  unchecked(): this {
    this.checked = false;
    return this;
  }

  /** Blocks for a single item. Lists use {@link collectionUiBlocks}. */
  ui(blocks: Callback<Item, Ctx, UiBlock>): this {
    this.itemUi = blocks;
    return this;
  }

  /** The same as {@link ui}. */
  uiBlocks(blocks: Callback<Item, Ctx, UiBlock>): this {
    return this.ui(blocks);
  }

  /** Blocks for a list. */
  collectionUiBlocks(blocks: Callback<Item[], Ctx, UiBlock>): this {
    this.listUi = blocks;
    return this;
  }

  /** How to read the data. A second call replaces the first. For a list, a callback sees the first item. */
  rules(rules: Rules<Item, Ctx>): this {
    this.ownRules = rules;
    this.fixedRules = this.renderRules(typeof rules === 'function' ? [] : rules);
    return this;
  }

  /** The same as {@link rules}. */
  systemRules(rules: Rules<Item, Ctx>): this {
    return this.rules(rules);
  }

  /** Cuts a list to `max` items, and tells the agent how many it did not see. */
  limit(max: number): this {
    return this.agentLimit(max, (omitted) =>
      ui.summary(`The list was cut: ${max} shown, ${omitted} hidden. Narrow the request to see the others.`),
    );
  }

  /** {@link limit} with a notice of your own. */
  agentLimit(max: number, notice: (omitted: number) => UiBlock): this {
    if (!Number.isInteger(max) || max < 0) {
      throw new RangeError(`Presenter "${this.name}": the limit must be a whole number, 0 or more.`);
    }
    this.cap = { max, notice };
    return this;
  }

  /** What to call next. For a list it sees the first item, unless {@link collectionSuggest} is set. */
  suggest(suggestions: Callback<Item, Ctx, Suggestion>): this {
    this.itemSuggestions = suggestions;
    return this;
  }

  /** The same as {@link suggest}. */
  suggestActions(suggestions: Callback<Item, Ctx, Suggestion>): this {
    return this.suggest(suggestions);
  }

  /** What to call next, after a list. */
  collectionSuggest(suggestions: Callback<Item[], Ctx, Suggestion>): this {
    this.listSuggestions = suggestions;
    return this;
  }

  /** Presents one item or a list. A tool's `.returns` does this with whatever its handler gives. */
  make(data: unknown, ctx?: Ctx): ToolResponse;
  make(data: unknown, ctx: Ctx): ToolResponse {
    const { cap, ownRules, itemSuggestions, listSuggestions } = this;
    const omitted = cap && Array.isArray(data) ? data.length - cap.max : 0;
    const shown = this.strip(omitted > 0 && Array.isArray(data) ? data.slice(0, cap?.max) : data);
    const list = Array.isArray(shown) ? shown : undefined;
    const item = Array.isArray(shown) ? shown[0] : shown;

    const content: TextContent[] = [{ type: 'text', text: toJson(shown) }];
    if (cap && omitted > 0) append(content, renderUi(cap.notice(omitted)));

    const blocks = list ? this.listUi?.(list, ctx) : item === undefined ? undefined : this.itemUi?.(item, ctx);
    if (blocks) for (const block of present(blocks)) append(content, renderUi(block));

    const perItem = typeof ownRules === 'function' && item !== undefined;
    append(content, perItem ? this.renderRules(present(ownRules(item, ctx))) : this.fixedRules);

    const suggestions =
      list && listSuggestions ? listSuggestions(list, ctx) : item !== undefined && itemSuggestions?.(item, ctx);
    if (suggestions) {
      const lines = present(suggestions).map(({ tool, reason }) => `${tool}: ${reason}`);
      append(content, listBlock('action_suggestions', lines));
    }
    return new ToolResponse(content);
  }

  private strip(data: unknown): Item | Item[] {
    const { read, hidden } = this.compiled;
    try {
      const kept = !this.checked ? dropHidden(data, hidden) : Array.isArray(data) ? readList(data, read) : read(data);
      // The schema that produced this value is the one that `Item` was inferred from.
      return kept as Item | Item[];
    } catch (error) {
      if (!(error instanceof Mismatch)) throw error;
      const place = error.path.length > 0 ? `field "${error.path.map(String).join('.')}"` : 'the result';
      throw new TypeError(
        `Presenter "${this.name}" refused ${place}: ${error.message}. ` +
          "The connector's author must correct the schema or the data, or opt out with .unchecked().",
      );
    }
  }

  private renderRules(rules: readonly string[]): string {
    return listBlock('domain_rules', [...this.compiled.rules, ...rules]);
  }
}

function present<Value>(values: readonly (Value | null | undefined | false)[]): Value[] {
  return values.filter((value): value is Value => Boolean(value));
}

function append(content: TextContent[], text: string): void {
  if (text) content.push({ type: 'text', text });
}

/** Starts a Presenter. `Ctx` types the second parameter of its callbacks. */
export function createPresenter<Ctx = unknown>(name: string): Presenter<unknown, Ctx> {
  return new Presenter(name);
}
