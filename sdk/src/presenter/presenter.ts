import type { TextContent } from '../contracts/connector.ts';
import type { PresenterBehavior } from '../contracts/manifest.ts';
import type { Model, ModelSchema } from '../model/define-model.ts';
import { dropHidden } from '../model/hidden.ts';
import { listBlock, toJson } from '../response/markup.ts';
import { ToolResponse } from '../response/response.ts';
import { assertCount, compact, isRecord, toJsonForm } from '../values.ts';
import { limitNested } from './nested-limit.ts';
import { Mismatch, readList, type Reader } from './reader.ts';
import { compileRedaction, type Censor } from './redact.ts';
import { compileSchema, type CompiledSchema, type SchemaSource, type Shape } from './schema.ts';
import type { StandardSchema } from './standard-schema.ts';
import { renderUi, ui, type UiBlock } from './ui.ts';

/** A tool that the agent could call next. */
export interface Suggestion {
  tool: string;
  reason: string;
}

/** Callbacks may leave gaps, as in `[overdue ? block : null]`. */
export type Callback<Data, Ctx, Result> = (data: Data, ctx: Ctx) => readonly (Result | null | undefined | false)[];
export type Rules<Item, Ctx> = readonly string[] | Callback<Item, Ctx, string>;
export type RowOf<S extends Shape> = {
  [Key in keyof S]: S[Key] extends StandardSchema<infer Output> ? Output : unknown;
};

/** How many items each limit left out, by its notice. */
type Cuts = [notice: (omitted: number) => UiBlock, omitted: number][];

/** A Presenter of any item, whose callbacks can be given a `Ctx`. */
export type AnyPresenter<Ctx = never> = { make: (data: unknown, ctx: Ctx) => ToolResponse };

const NO_RULES: readonly string[] = [];

/** What the agent perceives of some data: the declared fields, with UI, rules and suggestions. */
export class Presenter<Item = unknown, Ctx = unknown> {
  readonly name: string;
  private compiled: CompiledSchema = { read: (value) => value, rules: [], hidden: new Set() };
  private source?: SchemaSource;
  private checked = true;
  private isLenient = false;
  private maxNested?: number;
  private labelsAreRules = true;
  private readonly embeds: { key: string; presenter: Presenter }[] = [];
  private redact?: Reader;
  private redacted: string[] = [];
  private hints: readonly string[] = [];
  private cap?: { max: number; notice: (omitted: number) => UiBlock };
  private ownRules: Rules<Item, Ctx> = NO_RULES;
  private listRules: Rules<Item[], Ctx> = NO_RULES;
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
    this.source = source;
    this.compiled = compileSchema(this.name, source, this.isLenient);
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

  /** For an API that drifts from its document: a Model's scalar fields take any scalar or null. Stripping is unchanged. */
  lenient(): this {
    this.isLenient = true;
    if (this.source) this.compiled = compileSchema(this.name, this.source, true);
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

  /** More rules, for a list only. */
  collectionRules(rules: Rules<Item[], Ctx>): this {
    this.listRules = rules;
    return this;
  }

  /** Whether labels become rules. They do unless this turns it off. */
  autoRules(enabled: boolean): this {
    this.labelsAreRules = enabled;
    return this.rules(this.ownRules);
  }

  /** What the agent should do with the answer, as opposed to how to read it. */
  llmHints(hints: readonly string[]): this {
    this.hints = hints;
    return this;
  }

  /** Cuts a list to `max` items, and tells the agent how many it did not see. */
  limit(max: number): this {
    return this.agentLimit(max, (omitted) =>
      ui.summary(`The list was cut: ${max} shown, ${omitted} hidden. Narrow the request to see the others.`),
    );
  }

  /** {@link limit} with a notice of your own. */
  agentLimit(max: number, notice: (omitted: number) => UiBlock): this {
    assertCount(`Presenter "${this.name}": the limit`, max, 0);
    this.cap = { max, notice };
    return this;
  }

  /** Cuts every array inside an item to `max` items, at any depth, and tells the agent which were cut. */
  limitNested(max: number): this {
    assertCount(`Presenter "${this.name}": the limit`, max, 0);
    this.maxNested = max;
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

  /** Presents the value under `key` with another Presenter, which strips it and adds its own blocks. */
  embed(key: string, presenter: AnyPresenter<Ctx>): this {
    assertPresenter(presenter, `Presenter "${this.name}": .embed()`);
    const leadsBack = (inner: Presenter): boolean =>
      Object.is(inner, this) || inner.embeds.some((embed) => leadsBack(embed.presenter));
    if (leadsBack(presenter)) throw new TypeError(`Presenter "${this.name}" cannot embed itself.`);
    this.embeds.push({ key, presenter });
    return this;
  }

  /** Masks values, before any callback sees them. Paths are dotted, start at an item, and may hold `*`. */
  redactPII(paths: readonly string[], censor: Censor = '[REDACTED]'): this {
    const redact = compileRedaction([paths].flat(), censor);
    const earlier = this.redact;
    this.redact = earlier ? (item) => redact(earlier(item)) : redact;
    this.redacted = this.redacted.concat(paths);
    return this;
  }

  /** Presents one item or a list. A tool's `.returns` does this with whatever its handler gives. */
  make(data: unknown, ctx?: Ctx): ToolResponse;
  make(data: unknown, ctx: Ctx): ToolResponse {
    const cuts: Cuts = [];
    const shown = this.select(data, cuts);
    const content: TextContent[] = [{ type: 'text', text: toJson(shown) }];
    for (const [notice, omitted] of cuts) append(content, renderUi(notice(omitted)));
    this.explain(shown, ctx, content);
    return new ToolResponse(content);
  }

  /** What the manifest records. `tools` holds every name under which the connector's tools answer. */
  describe(tools: ReadonlySet<string>): PresenterBehavior {
    const { compiled, itemUi, listUi, ownRules, listRules, itemSuggestions, listSuggestions } = this;
    const callbacks = {
      ui: itemUi,
      collectionUi: listUi,
      rules: ownRules,
      collectionRules: listRules,
      suggest: itemSuggestions,
      collectionSuggest: listSuggestions,
    };
    const quoted = `${String(itemSuggestions)} ${String(listSuggestions)}`.match(/(?<=["'`])[\w.-]+(?=["'`])/g);
    const fixed = [ownRules, listRules].flatMap((rules) => (typeof rules === 'function' ? [] : rules));
    return {
      name: this.name,
      ...compact({
        schema: this.checked ? compiled.outline : undefined,
        unchecked: this.checked ? undefined : (true as const),
        rules: [...this.labelRules(), ...fixed, ...this.hints],
        hidden: [...compiled.hidden],
        redacted: this.redacted,
        maxItems: this.cap?.max,
        maxNestedItems: this.maxNested,
        callbacks: Object.entries(callbacks).flatMap(([name, value]) => (typeof value === 'function' ? [name] : [])),
        suggests: [...new Set(quoted)].filter((name) => tools.has(name)),
        embeds: this.embeds.flatMap(({ key, presenter }) => {
          const { embeds = [], ...own } = presenter.describe(tools);
          return [{ ...own, key }, ...embeds.map((inner) => ({ ...inner, key: `${key}.${inner.key}` }))];
        }),
      }),
    };
  }

  /** The data that may leave: cut, stripped, embedded and masked, in that order. */
  private select(data: unknown, cuts: Cuts): unknown {
    const { cap, redact } = this;
    let source = data;
    if (cap && Array.isArray(data) && data.length > cap.max) {
      source = data.slice(0, cap.max);
      const cut = cuts.find(([notice]) => notice === cap.notice);
      if (cut) cut[1] += data.length - cap.max;
      else cuts.push([cap.notice, data.length - cap.max]);
    }
    const stripped = this.strip(source);
    const shown = redact || this.embeds.length > 0 ? this.complete(stripped, source, cuts) : stripped;
    if (this.maxNested === undefined) return shown;
    const { kept, notice } = limitNested(shown, this.maxNested);
    if (notice) cuts.push([() => notice, 0]);
    return kept;
  }

  private complete(kept: unknown, source: unknown, cuts: Cuts): unknown {
    const { redact } = this;
    const whole = this.embeds.length > 0 ? this.selectEmbeds(kept, source, cuts) : kept;
    if (!redact) return whole;
    return Array.isArray(whole) ? whole.map((item) => redact(item)) : redact(whole);
  }

  private selectEmbeds(kept: unknown, original: unknown, cuts: Cuts): unknown {
    // An unstripped row's own keys may hold a second, raw copy of what is embedded.
    const item = toJsonForm(kept);
    if (Array.isArray(item)) {
      const originals: unknown[] = Array.isArray(original) ? original : item;
      return item.map((each, index) => this.selectEmbeds(each, originals[index], cuts));
    }
    if (!isRecord(item) || !isRecord(original)) return item;
    const { hidden } = this.compiled;
    const whole = { ...item };
    for (const { key, presenter } of this.embeds) {
      // Where this schema declares the key as well, only what both declare gets through.
      const value = Object.hasOwn(whole, key) ? whole[key] : original[key];
      if (value === undefined || hidden.has(key)) continue;
      whole[key] = value === null ? null : dropHidden(presenter.select(value, cuts), hidden);
    }
    return whole;
  }

  /** Adds the blocks that follow the data. */
  private explain(shown: unknown, ctx: Ctx, content: TextContent[]): void {
    const { ownRules, listRules, itemSuggestions, listSuggestions } = this;
    // The schema that produced this value is the one that `Item` was inferred from.
    const data = shown as Item | Item[];
    const list = Array.isArray(data) ? data : undefined;
    const item = Array.isArray(data) ? data[0] : data;

    const blocks = list ? this.listUi?.(list, ctx) : item === undefined ? undefined : this.itemUi?.(item, ctx);
    if (blocks) for (const block of present(blocks)) append(content, renderUi(block));

    for (const { key, presenter } of this.embeds) {
      const values = (list ?? [item]).map((each) => (isRecord(each) ? each[key] : undefined));
      // A masked value is text by now, and no longer what the embedded Presenter's callbacks expect.
      const found = values.filter((value) => typeof value === 'object' && value !== null);
      if (found.length > 0) presenter.explain(list ? found.flat() : found[0], ctx, content);
    }

    if (this.hints.length > 0) append(content, listBlock('llm_directives', this.hints));

    if (typeof ownRules !== 'function' && !(list && listRules !== NO_RULES)) append(content, this.fixedRules);
    else {
      const rules = [...resolveRules(ownRules, item, ctx), ...(list ? resolveRules(listRules, list, ctx) : [])];
      append(content, this.renderRules(rules));
    }

    const suggestions =
      list && listSuggestions ? listSuggestions(list, ctx) : item !== undefined && itemSuggestions?.(item, ctx);
    if (suggestions) {
      const lines = present(suggestions).map(({ tool, reason }) => `${tool}: ${reason}`);
      append(content, listBlock('action_suggestions', lines));
    }
  }

  private strip(data: unknown): unknown {
    const { read, hidden } = this.compiled;
    try {
      return !this.checked ? dropHidden(data, hidden) : Array.isArray(data) ? readList(data, read) : read(data);
    } catch (error) {
      if (!(error instanceof Mismatch)) throw error;
      const place = error.path.length > 0 ? `field "${error.path.map(String).join('.')}"` : 'the result';
      throw new TypeError(
        `Presenter "${this.name}" refused ${place}: ${error.message}. ` +
          "The connector's author must correct the schema or the data, or opt out with .unchecked().",
      );
    }
  }

  private labelRules(): readonly string[] {
    return this.labelsAreRules ? this.compiled.rules : NO_RULES;
  }

  private renderRules(rules: readonly string[]): string {
    return listBlock('domain_rules', [...this.labelRules(), ...rules]);
  }
}

/** An import cycle yields `undefined` in a Presenter's place, and the data would then leave unstripped. */
export function assertPresenter(value: unknown, where: string): asserts value is Presenter {
  if (!(value instanceof Presenter)) throw new TypeError(`${where} takes a Presenter made with createPresenter().`);
}

function resolveRules<Data, Ctx>(rules: Rules<Data, Ctx>, data: Data | undefined, ctx: Ctx): readonly string[] {
  if (typeof rules !== 'function') return rules;
  return data === undefined ? NO_RULES : present(rules(data, ctx));
}

function present<Value>(values: readonly (Value | null | undefined | false)[]): Value[] {
  return values.filter((value): value is Value => Boolean(value));
}

function append(content: TextContent[], text: string): void {
  if (text) content.push({ type: 'text', text });
}

/** A tool that the agent could call next, and why. */
export function suggest(tool: string, reason: string): Suggestion {
  return { tool, reason };
}

/** Starts a Presenter. `Ctx` types the second parameter of its callbacks. */
export function createPresenter<Ctx = unknown>(name: string): Presenter<unknown, Ctx> {
  return new Presenter(name);
}
