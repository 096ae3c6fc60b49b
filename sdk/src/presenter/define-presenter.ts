import type { Model, ModelSchema } from '../model/define-model.ts';
import { Presenter, type AnyPresenter, type Callback, type RowOf, type Rules, type Suggestion } from './presenter.ts';
import type { Censor } from './redact.ts';
import type { SchemaSource, Shape } from './schema.ts';
import type { StandardSchema } from './standard-schema.ts';
import type { UiBlock } from './ui.ts';

/** The item that a schema describes. */
export type ItemOf<Source> =
  Source extends Model<infer Row>
    ? Row
    : Source extends StandardSchema<infer Output>
      ? Output
      : Source extends Record<string, StandardSchema>
        ? RowOf<Source>
        : Source extends ModelSchema<infer Row>
          ? unknown extends Row
            ? Record<string, unknown>
            : Row
          : Record<string, unknown>;

/** A Presenter as one object. Each field does what the method of {@link Presenter} does. */
export interface PresenterConfig<Source, Ctx = unknown, Item = ItemOf<Source>> {
  name: string;
  schema: Source;
  rules?: Rules<Item, Ctx>;
  collectionRules?: Rules<Item[], Ctx>;
  /** Whether labels become rules. True unless set. */
  autoRules?: boolean;
  ui?: Callback<Item, Ctx, UiBlock>;
  collectionUi?: Callback<Item[], Ctx, UiBlock>;
  suggestActions?: Callback<Item, Ctx, Suggestion>;
  collectionSuggestions?: Callback<Item[], Ctx, Suggestion>;
  agentLimit?: { max: number; onTruncate?: (omitted: number) => UiBlock };
  embeds?: readonly { key: string; presenter: AnyPresenter<Ctx> }[];
  redactPII?: { paths: readonly string[]; censor?: Censor };
  llmHints?: readonly string[];
  /** Turns off validation and stripping. See {@link Presenter.unchecked}. */
  unchecked?: boolean;
}

/** Defines a Presenter in one call. */
export function definePresenter<Source extends SchemaSource, Ctx = unknown>(
  config: PresenterConfig<Source, Ctx>,
): Presenter<ItemOf<Source>, Ctx> {
  const { name, schema, agentLimit, redactPII } = config;
  if (!schema) throw new TypeError(`Presenter "${name}" needs a schema.`);
  const presenter = new Presenter<ItemOf<Source>, Ctx>(name);
  // The overloads of `.schema` only infer the item's type, which `ItemOf` has done. It takes any source.
  presenter.schema(schema as Shape);
  presenter.autoRules(config.autoRules ?? true);
  if (config.rules) presenter.rules(config.rules);
  if (config.collectionRules) presenter.collectionRules(config.collectionRules);
  if (config.ui) presenter.ui(config.ui);
  if (config.collectionUi) presenter.collectionUiBlocks(config.collectionUi);
  if (config.suggestActions) presenter.suggest(config.suggestActions);
  if (config.collectionSuggestions) presenter.collectionSuggest(config.collectionSuggestions);
  if (config.llmHints) presenter.llmHints(config.llmHints);
  if (config.unchecked) presenter.unchecked();
  if (agentLimit?.onTruncate) presenter.agentLimit(agentLimit.max, agentLimit.onTruncate);
  else if (agentLimit) presenter.limit(agentLimit.max);
  if (redactPII) presenter.redactPII(redactPII.paths, redactPII.censor);
  for (const embed of config.embeds ?? []) presenter.embed(embed.key, embed.presenter);
  return presenter;
}
