// Ranks a catalogue's tools for a query. One index serves every principal, yet what a search gives, and in what order,
// depends only on the tools that it was told it may find. All work is done in short steps, for the caller to pace.
import { isRecord, type ManifestTool } from '@fusegate/sdk/contracts';
import MiniSearch from 'minisearch';
import type { Offer } from '../catalog.ts';
import { toWords } from './words.ts';

export type Steps<Result> = Generator<void, Result>;

/** How much of a tool is read. */
const MAX_CHARS = { title: 100, description: 1000, parameters: 400 };
const MAX_QUERY_WORDS = 32;
const NAME_REPEATS = 2;
/** MiniSearch would weigh a tool's length against the average of all tools, the hidden ones too. */
const BM25 = { k: 1.2, b: 0, d: 0 };

interface Entry {
  id: number;
  words: string;
}

function describeParameters({ properties }: Record<string, unknown>): string {
  const entries = isRecord(properties) ? Object.entries(properties) : [];
  const descriptions = entries.map(([, schema]) => isRecord(schema) && schema.description);
  return [...entries.map(([name]) => name), ...descriptions.filter((text) => typeof text === 'string')].join(' ');
}

function wordsOf({ name, json }: Offer): string[] {
  const {
    annotations,
    title = annotations?.title,
    description,
    inputSchema,
  }: ManifestTool['listing'] = JSON.parse(json);
  return [
    `${name} `.repeat(NAME_REPEATS),
    title?.slice(0, MAX_CHARS.title),
    description?.slice(0, MAX_CHARS.description),
    describeParameters(inputSchema).slice(0, MAX_CHARS.parameters),
  ].flatMap((text) => toWords(text ?? ''));
}

/** An estimate in bytes, which errs on the high side. */
export function sizeOfIndex(tools: Offer[]): number {
  return tools.reduce((sum, { json }) => sum + Math.min(json.length, 1500) * 40, 1);
}

export class ToolIndex {
  readonly #tools: Offer[];
  readonly #index = new MiniSearch<Entry>({
    fields: ['words'],
    tokenize: (words) => words.split(' '),
    processTerm: (word) => word,
    searchOptions: { bm25: BM25 },
  });

  constructor(tools: Offer[]) {
    this.#tools = tools;
  }

  /** Searches that run at once share the work, and one that is given up leaves its part to the next. */
  *build(): Steps<void> {
    for (let tool; (tool = this.#tools[this.#index.documentCount]); yield) {
      this.#index.add({ id: this.#index.documentCount, words: wordsOf(tool).join(' ') });
    }
  }

  /** From 0 to 1 for each tool that has the word. Dividing by the best takes out its rarity among hidden tools. */
  #match(word: string, among: Set<Offer>): Map<Offer, number> {
    const matches = new Map<Offer, number>();
    let best;
    for (const { id, score } of this.#index.search(word)) {
      const tool = this.#tools[id];
      if (tool && among.has(tool)) matches.set(tool, score / (best ??= score));
    }
    return matches;
  }

  /** Best first. */
  *search(query: string, among: Set<Offer>): Steps<Offer[]> {
    yield* this.build();
    const scores = new Map<Offer, number>();
    for (const word of [...new Set(toWords(query))].slice(0, MAX_QUERY_WORDS)) {
      const matches = this.#match(word, among);
      const rarity = Math.log(1 + among.size / matches.size);
      for (const [tool, match] of matches) scores.set(tool, (scores.get(tool) ?? 0) + match * rarity);
      yield;
    }
    return [...scores].sort(([, a], [, b]) => b - a).map(([tool]) => tool);
  }
}
